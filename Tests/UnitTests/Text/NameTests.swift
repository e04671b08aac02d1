import SharkAnalysis
import SharkModel
import SharkReport
import SharkSymbols
import Testing

@Suite struct NameTests {
  @Test(arguments: [
    ("_ZN5names6engine5grindIiEET_S2_", "names::engine::grind<int>", "(int)", "names"),
    ("_ZNK3Foo3barB5cxx11Ev.cold", "Foo::bar", "() const", "Foo"),
    ("_ZN3FooclEi.isra.0", "Foo::operator()", "(int)", "Foo"),
    ("_ZN5names6engine5grind17h0123456789abcdefE.llvm.123", "names::engine::grind", "", "names"),
    ("_RNvNtCs1234_5names6engine5grind", "names::engine::grind", "", "names"),
    // These pin the Swift runtime's private demangler.
    ("$s4demo6ParserV9calculateyS2iF", "Parser.calculate(_:)", "", "demo"),
    ("$s4demo6ParserV9calculateyS2iFTf4nd_n", "Parser.calculate(_:)", "", "demo"),
    ("$sSa6appendyyxnF", "Array.append(_:)", "", "Swift"),
    ("$sSS4demoE7trimmedSSvg", "String.trimmed.getter", "", "demo"),
    ("$s13SharkAnalysis7ProfileV0A6ReportE5timesSivg", "Profile.times.getter", "", "SharkReport"),
    ("$sSa4demoAA8EquationVRszlE4sizeSivg", "Array<A>.size.getter", "", "demo"),
    ("$s4demo3fooyySS5OtherE1TVF", "foo(_:)", "", "demo"),
    ("work.constprop.0.isra.0", "work", "", ""), ("work.part.3.cold", "work", "", ""),
    ("_ZN3app7produceEPZNS_7produceEiE23_ZN3app7produceEi.Frame.actor", "app::produce", "(int)", "app"),
    ("_ZN3app7produceEi.resume", "app::produce", "(int)", "app"), ("work.__part.2", "work", "", ""),
    ("solve._omp_fn.0", "solve", "", ""), ("main.resume", "main.resume", "", ""),
    ("_D4shop4cart6Basket5totalMFlZl", "shop.cart.Basket.total", "(long)", "shop"),
    ("__grid_MOD_relax", "grid::relax", "", "grid"), ("camlStdlib__List__map_482", "Stdlib.List.map", "", "Stdlib"),
    ("camlShop.total_12", "Shop.total", "", "Shop"), ("camlShop__fun_77", "Shop.fun_77", "", "Shop"),
    ("camlShop__fib$27_12", "Shop.fib'", "", "Shop"), ("camlShop__$2b$2b_7", "Shop.++", "", "Shop"),
    ("caml_alloc_small", "caml_alloc_small", "", ""), ("base_GHCziBase_zpzp_info", "GHC.Base.++", "", "GHC.Base"),
    ("Main_fib_info", "Main.fib", "", "Main"), ("X509_get_info", "X509_get_info", "", ""),
    ("memcpy@@GLIBC_2.14", "memcpy", "", ""),
    ("main.main.func1.2", "main.main.func1.2", "", ""), ("_Zbroken", "_Zbroken", "", ""),
  ])
  func symbolsGetShortNames(symbol: String, name: String, parameters: String, module: String) {
    let function = Function(symbol: symbol, library: nil)
    #expect([function.name, function.parameters, function.module] == [name, parameters, module])
  }

  @Test(arguments: [
    ("std::vector<std::pair<int, int> >::push_back", 30, "std::vector<…>::push_back"),
    ("llvm::outer::inner::deeper::ownName", 20, "…::deeper::ownName"),
    ("Foo<int, long, char>::operator<<", 20, "Foo<…>::operator<<"),
    ("std::operator==<char const*, std::string<char> >", 20, "std::operator==<…>"),
    ("std::operator<< <char const*, int>", 20, "std::operator<< <…>"),
    ("Some.Long.Type.calculate(first:second:third:)", 20, "….Type.calculate(…)"),
    ("ns::aVeryLongFunctionNameIndeed", 12, "aVeryLongFu…"),
    ("renderPage /srv/app/node_modules/views/page.js:12:3", 30, "renderPage …/page.js:12:3"),
    ("py::Basket.total:/srv/venv/lib/python3.12/site-packages/shop/cart.py", 30, "py::Basket.total:…/cart.py"),
    ("py::Basket.total:/srv/venv/lib/python3.12/site-packages/shop/cart.py", 14, "….total"),
    ("outer::inner::helper (/home/builder/work/project/src/a.c)", 24, "…::inner::helper (…/a.c)"),
    ("outer::inner::helper (a_file_with_a_long_name.cpp:120)", 24, "outer::inner::helper"),
    ("github.com/someone/project/internal/store.(*Table).Insert", 24, "….(*Table).Insert"),
    ("Vector<double, 3, Aligned>::operator/", 24, "Vector<…>::operator/"),
  ])
  func shorteningKeepsTheFunctionsOwnName(name: String, width: Int, expected: String) {
    #expect(TextLayout.shorten(name: name, to: width) == expected)
  }

  @Test func namesThatDifferLookDifferent() throws {
    let names = ["Alpha", "Beta", "Gamma"].map { "crunch<std::map<std::string, std::vector<shop::\($0)> >, 16ul>" }
    let session = try Session(folded: names.map { "main;\($0) 1" }.joined(separator: "\n"))
    for format in ["text", "markdown"] {
      let text = try session.report(format, width: 50).replacing("\\", with: "")
      #expect(["[Alpha]", "[Beta]", "[Gamma]"].allSatisfy(text.has), "\(text)")
    }
    #expect(try session.folded(.only("crunch<…> [Beta]")) == ["main;\(names[1]) 1"])

    var generator = SeededGenerator(state: 19)
    for _ in 0..<200 {
      func word() -> String {
        ["a", "b", "b*", "aWordThatIsLongerThanAnyHintCanBe"].randomElement(using: &generator) ?? ""
      }
      let names = Set((0..<12).map { _ in "\(word())::f<\(word()), \(word())<\(word())>, \(word())>::\(word())" })
      let width = Int.random(in: 12...60, using: &generator)
      let shortened = ShortNames(names.map { ($0, width) })
      let shown = Set(names.map { shortened($0, width: width) })
      #expect(shown.count == names.count && shown.allSatisfy { $0.count <= width }, "\(shown)")
    }
  }
}
