// How a PNG file stores its pixels, and what else it holds.

#ifndef ARRJIT_TOOLS_ARRJIT_PNGFORM_H
#define ARRJIT_TOOLS_ARRJIT_PNGFORM_H

#include "Array.h"

#include <array>
#include <optional>

namespace arrjit::cli {

/// Red, green, blue and alpha.
using Pixel = std::array<uint16_t, 4>;

struct PngForm {
  struct Chunk {
    std::string name;
    std::string data;
    /// libpng's flag for the critical chunks that come before it.
    uint8_t location = 0;

    /// Whether it says which colours the samples stand for.
    bool givesColourSpace() const;
  };

  bool hasColour() const;
  /// The type that its pixels are read as: uchar4, or ushort4.
  const arrjit_dtype *pixelType() const;

  /// The samples of rows of pixelType() in this form, with a byte for each, or
  /// two in big-endian order. Nothing if that would change a pixel.
  std::optional<HostArray> encode(const HostArray &image) const;
  /// Those chunks that still hold for other pixels, which are stored in `next`.
  std::vector<Chunk> chunksFor(const PngForm &next) const;

  int depth = 0;
  int colourType = 0;
  int interlace = 0;
  std::vector<Pixel> palette;
  /// The samples that stand for a transparent pixel, where there is no alpha.
  std::optional<Pixel> transparent;
  /// The ancillary chunks, but for tRNS.
  std::vector<Chunk> chunks;
};

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_PNGFORM_H
