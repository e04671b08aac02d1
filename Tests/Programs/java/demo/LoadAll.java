package demo;

import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;

/** Has the JVM load and verify every class of a module, and prints how many there were. */
public class LoadAll {
  public static void main(String[] arguments) throws Exception {
    var root = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("modules", arguments[0]);
    int count = 0;
    for (var path : (Iterable<java.nio.file.Path>) Files.walk(root)::iterator) {
      String name = root.relativize(path).toString();
      if (!name.endsWith(".class") || name.equals("module-info.class")) continue;
      // Asking for its constructors links it.
      Class.forName(name.substring(0, name.length() - 6).replace('/', '.'), false, LoadAll.class.getClassLoader()).getDeclaredConstructors();
      count++;
    }
    System.out.println(count);
  }
}
