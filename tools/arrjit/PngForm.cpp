#include "PngForm.h"

#include "arrjit/arrjit.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include <png.h>

namespace arrjit::cli {
namespace {

Pixel loadPixel(const char *element, bool isWide) {
  Pixel pixel;
  if (isWide)
    std::memcpy(pixel.data(), element, sizeof pixel);
  else
    std::copy_n(reinterpret_cast<const uint8_t *>(element), pixel.size(),
                pixel.begin());
  return pixel;
}

bool isAmong(std::string_view name, std::string_view names) {
  return names.find(name) != std::string_view::npos;
}

/// The samples of a form without a palette, in the pixel's own places.
std::optional<Pixel> directSamples(const PngForm &form, Pixel pixel) {
  int opaque = form.depth == 16 ? UINT16_MAX : UINT8_MAX;
  if (!form.hasColour() && (pixel[0] != pixel[1] || pixel[0] != pixel[2]))
    return std::nullopt;
  // Fewer than 8 bits were scaled up when they were read.
  int scale = opaque / ((1 << form.depth) - 1);
  if (pixel[0] % scale != 0)
    return std::nullopt;
  for (size_t lane = 0; lane < 3; ++lane)
    pixel[lane] /= scale;
  if (form.colourType & PNG_COLOR_MASK_ALPHA)
    return pixel;
  bool isKey = form.transparent && std::equal(pixel.begin(), pixel.begin() + 3,
                                              form.transparent->begin());
  return pixel[3] == (isKey ? 0 : opaque) ? std::optional(pixel) : std::nullopt;
}

} // namespace

bool PngForm::Chunk::givesColourSpace() const {
  return isAmong(name, "gAMA cHRM sRGB iCCP cICP mDCV cLLI");
}

bool PngForm::hasColour() const { return colourType & PNG_COLOR_MASK_COLOR; }

const arrjit_dtype *PngForm::pixelType() const {
  return arrjit::dtype(depth == 16 ? "ushort4" : "uchar4");
}

std::optional<HostArray> PngForm::encode(const HostArray &image) const {
  if (image.dtype != pixelType() || image.shape.size() != 2)
    return std::nullopt;
  bool hasPalette = colourType == PNG_COLOR_TYPE_PALETTE;
  std::map<Pixel, uint16_t> entries;
  for (const Pixel &colour : palette)
    entries.emplace(colour, &colour - palette.data());
  std::vector<size_t> lanes = {0};
  if (hasColour() && !hasPalette)
    lanes = {0, 1, 2};
  if (colourType & PNG_COLOR_MASK_ALPHA)
    lanes.push_back(3);

  HostArray encoded =
      HostArray::allocate(arrjit::dtype(depth == 16 ? ">u2" : "uint8"),
                          {image.shape[0], image.shape[1], std::ssize(lanes)});
  char *next = encoded.data;
  for (int64_t row = 0; row < image.shape[0]; ++row) {
    for (int64_t column = 0; column < image.shape[1]; ++column) {
      Pixel pixel = loadPixel(image.data + row * image.strides[0] +
                                  column * image.strides[1],
                              depth == 16);
      std::optional<Pixel> samples;
      if (!hasPalette)
        samples = directSamples(*this, pixel);
      else if (auto entry = entries.find(pixel); entry != entries.end())
        samples = Pixel{entry->second};
      if (!samples)
        return std::nullopt;
      for (size_t lane : lanes) {
        if (depth == 16)
          *next++ = static_cast<char>((*samples)[lane] >> 8);
        *next++ = static_cast<char>((*samples)[lane]);
      }
    }
  }
  return encoded;
}

std::vector<PngForm::Chunk> PngForm::chunksFor(const PngForm &next) const {
  std::vector<Chunk> kept = chunks;
  std::erase_if(kept, [&](const Chunk &chunk) {
    if (isAmong(chunk.name, "bKGD sBIT pCAL"))
      return next.depth != depth || next.colourType != colourType;
    if (chunk.name == "iCCP")
      return next.hasColour() != hasColour();
    // A last letter in lower case says that a chunk is safe to copy.
    return chunk.name.back() < 'a' && !chunk.givesColourSpace() &&
           !isAmong(chunk.name, "sCAL sPLT sTER tIME");
  });
  return kept;
}

} // namespace arrjit::cli
