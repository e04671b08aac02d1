"""Linear algebra, transforms, sorting and element-wise functions."""

import numpy

generator = numpy.random.default_rng(1)
for _ in range(6):
    matrix = generator.random((1000, 1000))
    numpy.linalg.solve(matrix @ matrix.T, matrix)
    numpy.fft.fft2(matrix)
    numpy.sort(numpy.exp(numpy.sin(generator.random(4_000_000))))
