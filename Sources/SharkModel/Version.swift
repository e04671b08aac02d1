package let sharkVersion = "2.0.0"
