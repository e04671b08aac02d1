// A shared library with a function that costs less than the call to it.
int tiny(int value) { return value + 3; }
