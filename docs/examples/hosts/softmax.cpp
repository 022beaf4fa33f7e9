// Runs on the target that its argument names: cpu, cuda or opencl.

#include <arrjit/arrjit.hpp>

#include <cstdio>

constexpr const char *program = R"(
def softmax(x, temperature):
    e = exp((x - x.max(axis=-1, keepdims=True)) / temperature)
    return e / e.sum(axis=-1, keepdims=True)
)";

int main(int argc, char **argv) {
  try {
    arrjit::Device device(argc > 1 ? argv[1] : "cpu");
    arrjit::Function softmax = arrjit::Module(program).function("softmax");

    const float scores[] = {1, 1, 1, 0, 2, 4};
    arrjit::Array x = arrjit::Array::copy({scores, {2, 3}}, device);
    arrjit::Array y = softmax(x, 2.0).array().toHost();

    for (int64_t row = 0; row < y.shape()[0]; ++row)
      std::printf("%.3f %.3f %.3f\n", y.at<float>({row, 0}),
                  y.at<float>({row, 1}), y.at<float>({row, 2}));
  } catch (const arrjit::Error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
