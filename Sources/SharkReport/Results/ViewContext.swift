import SharkAnalysis
import SharkModel

/// What a view needs to know beside its profile.
struct ViewContext {
  let options: ViewOptions
  let medium: Medium
  /// The weight that percentages are of.
  var base: Int64
  let minimumWeight: Int64
  /// The lines that the rows may take; nil where the report is not shortened to a screen.
  var lineBudget: Int?
  let width: Int
  /// The other sampled series, as far as they are in this section.
  var companions: [Profile] = []
  /// The section's events as the view's `spreads` sum them.
  var spreads: Profile?

  /// The weight's columns: as a share for people, and as a number for everyone.
  func weightColumns(_ profile: Profile, weight: @escaping (Int) -> Int64) -> [Column] {
    [
      Column(nil, "Share", .share) { .number(share(weight($0), of: base)) },
      Column("weight", profile.weightTitle, .quantity(profile.column.unit)) { .integer(weight($0)) },
    ]
  }

  func labels(for profile: Profile) -> Labels { Labels(profile.sites, of: profile.session, by: options.granularity) }

  /// The limits that the user gave. For a reader, `--depth` alone also hides the rows under half a percent
  /// of the `whole`.
  func limits(order: Outline.Order, whole: Int64? = nil) throws(Failure) -> Outline.Limits {
    guard let order = options.sort.map(Outline.Order.init) ?? order else {
      throw Failure("--sort: this view cannot be sorted by '\(options.sort ?? "")'.", "Choose from: self, total, name")
    }
    var limits = Outline.Limits(order: order)
    (limits.depth, limits.top, limits.minimumWeight) = (options.depth ?? .max, options.top ?? .max, minimumWeight)
    if medium == .reader && options.minimumWeight == nil && options.top == nil && options.depth != nil {
      limits.minimumWeight = (whole ?? base) / 200
    }
    return limits
  }

  var rowNoun: Noun { Noun(stringLiteral: options.granularity.rawValue) }
}

/// Who or what reads a format.
enum Medium {
  case reader, program, picture
}
