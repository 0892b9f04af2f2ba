# Script mode: writes OUTPUT, a C++ file in which FUNCTION returns a hash of FILES. See tenet_fingerprint.

foreach(path IN LISTS FILES)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT}
     "#include <string_view>\n\nnamespace tenet {\nstd::string_view ${FUNCTION}() { return \"${hash}\"; }\n}\n")
