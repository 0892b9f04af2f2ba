// consumer RULES MODEL: prints each rule's verdict, and the model's output for [-1, 2].

#include <tenet/tenet.h>

#include <iostream>

int main(int argc, char** argv) {
  try {
    if (argc != 3) return 2;
    for (const tenet::Proof& proof : tenet::Rules::load(argv[1]).prove()) std::cout << proof.text;
    std::cout << tenet::Model::load(argv[2]).run({{"x", tenet::tensor({-1.0F, 2.0F})}}).at("y") << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
