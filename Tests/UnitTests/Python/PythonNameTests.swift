import Testing

@testable import SharkAnalysis
@testable import SharkModel
@testable import SharkRuntimes

struct PythonNameTests {
  private static let source = """
    class Shop(
    Base):
        '''
    def decoy():
        '''
    # A comment's quote.

        @cached
        async def total(self, text="(\\"", \\
    more=1):
            def inner(): pass
            return [x for x in y]
    def main():
        pass
    """

  @Test(arguments: [source, "\u{FEFF}" + source.replacing("\n", with: "\r\n")])
  func theSourceGivesQualifiedNames(text: String) {
    let scopes = PythonScopes(source: text)
    #expect(scopes.qualifiedName(of: "Shop", firstLine: 1) == "Shop")
    #expect(scopes.qualifiedName(of: "total", firstLine: 8) == "Shop.total")
    #expect(scopes.qualifiedName(of: "inner", firstLine: 11) == "Shop.total.<locals>.inner")
    #expect(scopes.qualifiedName(of: "<listcomp>", firstLine: 12) == "Shop.total.<locals>.<listcomp>")
    #expect(scopes.qualifiedName(of: "main", firstLine: 13) == "main")
    #expect(scopes.qualifiedName(of: "renamed", firstLine: 13) == nil)
  }

  @Test(arguments: [
    ("/env/lib/python3.12/site-packages/pandas/core/frame.py", "pandas", false),
    ("/usr/lib/python3/dist-packages/six.py", "six", false), ("/usr/lib/python3.11/json/decoder.py", "json", true),
    ("/opt/lib/python3.14t/threading.py", "threading", true), ("<frozen importlib._bootstrap>", "importlib", true),
    ("/app/shop/tax/rates.py", "shop", false), ("/app/run.py", "run.py", false), ("<string>", "<string>", false),
    ("", "", false),
  ])
  func aLibraryIsATopLevelPackageOrAScript(file: String, name: String, isStandard: Bool) {
    let library = Library(ofPythonFile: file) { $0.hasPrefix("/app/shop") }
    #expect(library.name == name && library.isPythonStandardLibrary == isStandard)
  }

  @Test func chargingTheInterpreterKeepsExtensionsAndAHostsOwnCode() {
    func function(_ name: String, in library: String) -> Function {
      Function(name: name, library: Library(name: library))
    }
    let own = [
      function(Function.pythonEvaluatorName, in: "uwsgi"), function("PyObject_Call", in: "uwsgi"),
      function("list_sort", in: "libpython3.9.so.1.0"), function("main", in: "python"),
    ]
    let others = [
      function("serve", in: "uwsgi"), function("PyArray_Sort", in: "_multiarray_umath.cpython-311-x86_64-linux-gnu.so"),
      function("run", in: "libtorch_python.so"), function("main", in: "pythonic"),
    ]
    let interpreter = PythonInterpreter(among: own + others)
    #expect((own + others).filter(interpreter.contains) == own)
  }

  @Test func aScopeIsNoTemplateArgument() {
    #expect("f.<locals>.<lambda>".withoutTemplateArguments(leaving: "<…>") == "f.<locals>.<lambda>")
  }
}
