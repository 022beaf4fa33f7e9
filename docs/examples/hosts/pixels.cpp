// Applies a user's formula to each pixel, and then to a struct of the host's.

#include <arrjit/arrjit.hpp>

#include <cstdio>

struct Lamp {
  arrjit::uchar4 colour;
  float power;
};

template <>
inline constexpr auto arrjit::members<Lamp> =
    std::tuple{Member{"colour", &Lamp::colour}, Member{"power", &Lamp::power}};

int main(int argc, char **argv) {
  try {
    arrjit::configureCache({.disabled = 1});
    arrjit::Module formula(
        argc > 1 ? argv[1] : "p * 1.5",
        {.expression_only = 1, .convert_outs = 1, .elementwise_only = 1});

    const std::vector<arrjit::uchar4> pixels = {{10, 100, 200, 255},
                                                {1, 2, 3, 4}};
    std::vector<arrjit::uchar4> out(pixels.size());
    formula.function().call({pixels}, {}, {out});
    for (auto [r, g, b, a] : out)
      std::printf("%d %d %d %d\n", r, g, b, a);

    const Lamp lamps[] = {{{255, 128, 0, 255}, 0.5F}, {{0, 64, 0, 255}, 2}};
    arrjit::Function green =
        arrjit::Module("lamps.colour.y * lamps.power").function();
    for (float each : green(lamps).array().toVector<float>())
      std::printf("%g\n", each);
  } catch (const arrjit::Error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
