#pragma once

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {

class Onnx : public FileTest {
 protected:
  /// Saves m.onnx, and one .npy for each keyword in `arrays`. `edit` may change `model` first.
  void save(const std::string& text, const std::string& arrays = "", const std::string& edit = "") const {
    write("m.txt", R"(<ir_version: 10, opset_import: ["" : 21, "my" : 1]> )" + text);
    python(
        fmt::format("import onnx\nmodel = onnx.parser.parse_model(open('m.txt').read())\n{}\n"
                    "open('m.onnx', 'wb').write(model.SerializeToString())\n"
                    "for name, value in dict({}).items(): np.save(name, value)",
                    edit, arrays));
  }

  static Arguments run(const Arguments& inputs, const Arguments& flags = {}) {
    Arguments words = {"run", "m.onnx"};
    for (const std::string& name : inputs) words.push_back(fmt::format("--input={0}={0}.npy", name));
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }
};

}  // namespace tenet::testing
