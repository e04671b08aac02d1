import ctypes
import functools

natives = ctypes.CDLL("./natives.so")


class Shop:
    """
def not_a_function():
    """

    @functools.lru_cache(0)
    def total(self, milliseconds):
        def größe():
            natives.spin(milliseconds)  # inner

        natives.spin(
            3 * milliseconds)
        größe()
