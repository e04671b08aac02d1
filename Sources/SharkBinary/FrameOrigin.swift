import SharkModel

/// What a frame's name is to be found from.
package enum FrameOrigin: Sendable {
  case image(ImageFile, FileAddress, Frame.Role)
  case kernel(RuntimeAddress)
  /// Code that its runtime has named.
  case named(SourceLocation)
  /// An address in no known mapping.
  case unknown
}
