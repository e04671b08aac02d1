import SharkAgents
import Testing

struct JavaNameTests {
  @Test func descriptorsReadAsTheyAreWritten() {
    #expect(JavaSignature.typeName("[[Ljava/util/Map$Entry;") == "java.util.Map$Entry[][]")
    #expect(JavaSignature.parameters("(I[JLjava/lang/String;Z)V") == "(int, long[], String, boolean)")
    #expect(JavaSignature.typeName("Ljava/lang/LambdaForm$MH/1689843956;") == "java.lang.LambdaForm$MH")
    #expect(JavaSignature.parameters("([") == "([unknown])")
  }

  @Test(arguments: ["La/B$$Lambda$14.0x0000000800c01000;", "La/B$$Lambda.0x00007f01;", "La/B$$Lambda$3/1831932724;"])
  func aLambdaHasTheSameNameInEveryRun(descriptor: String) {
    #expect(JavaSignature.typeName(descriptor) == "a.B$$Lambda")
  }

  @Test func surrogatesAreJoined() {
    #expect(String(modifiedUTF8: [0xC3, 0xA9, 0xED, 0xA0, 0xBE, 0xED, 0xB6, 0x88]) == "é🦈")
  }
}
