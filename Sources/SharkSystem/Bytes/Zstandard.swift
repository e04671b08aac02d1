import CCompression

/// zstd, with its working memory kept between calls.
package final class Zstandard {
  private lazy var compressor = ZSTD_createCCtx()
  private let decompressor = ZSTD_createDCtx()
  private var hasCompressed = false

  package init() {}

  deinit {
    if hasCompressed { ZSTD_freeCCtx(compressor) }
    ZSTD_freeDCtx(decompressor)
  }

  /// Nil only where memory ran out.
  package func compress(_ bytes: [UInt8], level: Int32) -> [UInt8]? {
    hasCompressed = true
    guard compressor != nil else { Memory.exhausted() }
    let result = [UInt8](unsafeUninitializedCapacity: ZSTD_compressBound(bytes.count)) { buffer, count in
      let size = ZSTD_compressCCtx(compressor, buffer.baseAddress, buffer.count, bytes, bytes.count, level)
      count = ZSTD_isError(size) == 0 ? size : 0
    }
    return result.isEmpty ? nil : result
  }

  /// Nil unless `bytes` decompress to exactly `size` bytes.
  package func decompress(_ bytes: [UInt8], size: Int) -> [UInt8]? {
    guard decompressor != nil else { Memory.exhausted() }
    var produced = 0
    let result = [UInt8](unsafeUninitializedCapacity: size) { buffer, count in
      produced = ZSTD_decompressDCtx(decompressor, buffer.baseAddress, size, bytes, bytes.count)
      count = produced == size ? size : 0
    }
    return produced == size ? result : nil
  }
}
