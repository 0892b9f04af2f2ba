# Script mode: writes OUTPUT, a C++ file in which FUNCTION returns the text of FILES. See tenet_embed.

set(code "#include \"support/source.h\"\n\nnamespace tenet {\nstd::span<const EmbeddedFile> ${FUNCTION}() {\n")
string(APPEND code "  static constexpr EmbeddedFile kFiles[] = {\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
string(APPEND code "  };\n  return kFiles;\n}\n}  // namespace tenet\n")
file(WRITE ${OUTPUT} "${code}")
