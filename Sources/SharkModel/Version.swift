package let sharkVersion = "1.0.0"
