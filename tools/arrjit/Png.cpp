// PNG through libpng's full interface. Its simplified one would change the
// samples to correct their gamma.

#include "Failure.h"
#include "Formats.h"

#include "arrjit/arrjit.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <png.h>

namespace arrjit::cli {
namespace {

constexpr bool hostIsLittle = std::endian::native == std::endian::little;

/// Owns libpng's state, and turns its errors into exceptions.
class Codec {
public:
  explicit Codec(bool writes) : writes(writes) {
    auto create = writes ? png_create_write_struct : png_create_read_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, onError,
                 [](png_structp, png_const_charp) {});
    if (!png)
      throw std::bad_alloc();
    info = png_create_info_struct(png);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_cache_max(png, 0);
    // Ancillary chunks, but for tRNS, pass through as they are.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, nullptr, -1);
  }
  Codec(const Codec &) = delete;
  ~Codec() {
    if (writes)
      png_destroy_write_struct(&png, &info);
    else
      png_destroy_read_struct(&png, &info, nullptr);
  }

  /// An error jumps out of `calls`, which must hold nothing with a destructor.
  template <typename Calls> void run(Calls calls) {
    if (setjmp(png_jmpbuf(png)))
      throw Failure(ExitCode::File, message);
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

private:
  static void onError(png_structp png, png_const_charp text) {
    static_cast<Codec *>(png_get_error_ptr(png))->message = text;
    png_longjmp(png, 1);
  }

  bool writes;
  std::string message;
};

void takeBytes(png_structp png, png_bytep to, size_t count) {
  auto &rest = *static_cast<std::string_view *>(png_get_io_ptr(png));
  if (count > rest.size())
    png_error(png, "the image is cut short");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

void appendBytes(png_structp png, png_bytep from, size_t count) {
  static_cast<std::string *>(png_get_io_ptr(png))
      ->append(reinterpret_cast<char *>(from), count);
}

png_bytep rowOf(const HostArray &image, int64_t row) {
  return reinterpret_cast<png_bytep>(image.data + row * image.strides[0]);
}

struct PixelFormat {
  int depth = 0;
  int colourType = 0;
  bool padded = false; ///< Three channels are stored in four lanes.
  bool littleEndian = false;
};

PixelFormat pixelFormat(const HostArray &image, const OutputFile &file) {
  arrjit_scalar_type sample = ARRJIT_FLOAT64;
  int lanes = arrjit_dtype_lanes(image.dtype, &sample);
  int64_t channels = image.shape.size() == 2 ? lanes : 0;
  if (image.shape.size() == 3 && lanes == 1)
    channels = image.shape[2];
  int depth = sample == ARRJIT_UINT8 ? 8 : sample == ARRJIT_UINT16 ? 16 : 0;
  if (sample == ARRJIT_BOOL && channels == 1)
    depth = 1;
  if (depth == 0 || channels < 1 || channels > 4 || image.count() == 0)
    file.fail(image.describe() +
              " is not an image: PNG takes rows and columns of bool, "
              "or of 1 to 4 channels of uint8 or uint16, such as uchar4");
  if (std::max(image.shape[0], image.shape[1]) > int64_t{PNG_UINT_31_MAX})
    file.fail(image.describe() + " is too large for PNG");

  constexpr int colourTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                 PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const arrjit_dtype *lane =
      lanes == 1 ? image.dtype : arrjit_dtype_field(image.dtype, 0)->dtype;
  return {depth, colourTypes[channels - 1],
          image.itemSize() > lanes * arrjit_dtype_size(lane),
          hostIsLittle != (arrjit_dtype_is_swapped(lane) != 0)};
}

/// All but the chunks, before any transformation changes what libpng tells.
PngForm readForm(const Codec &codec) {
  PngForm form{png_get_bit_depth(codec.png, codec.info),
               png_get_color_type(codec.png, codec.info),
               png_get_interlace_type(codec.png, codec.info)};
  png_colorp colours = nullptr;
  png_bytep alphas = nullptr;
  png_color_16p key = nullptr;
  int colourCount = 0, alphaCount = 0;
  png_get_tRNS(codec.png, codec.info, &alphas, &alphaCount, &key);
  if (form.colourType == PNG_COLOR_TYPE_PALETTE)
    png_get_PLTE(codec.png, codec.info, &colours, &colourCount);
  else if (key && form.hasColour())
    form.transparent = {key->red, key->green, key->blue};
  else if (key)
    form.transparent = {key->gray, key->gray, key->gray};
  for (int k = 0; k < colourCount; ++k)
    form.palette.push_back({colours[k].red, colours[k].green, colours[k].blue,
                            k < alphaCount ? alphas[k] : png_byte{UINT8_MAX}});
  return form;
}

std::vector<PngForm::Chunk> readChunks(const Codec &codec) {
  png_unknown_chunkp first = nullptr;
  int count = png_get_unknown_chunks(codec.png, codec.info, &first);
  std::vector<PngForm::Chunk> chunks;
  for (const png_unknown_chunk &chunk : std::span(first, count)) {
    std::string name(chunk.name, chunk.name + 4);
    if (name == "fdAT")
      throw Failure(ExitCode::File,
                    "it is animated, and only still images can be read");
    // An upper-case first letter says that a reader must understand it.
    if (name.front() < 'a')
      throw Failure(ExitCode::File,
                    "its critical chunk " + quote(name) + " is not known");
    chunks.push_back({name, std::string(chunk.data, chunk.data + chunk.size),
                      chunk.location});
  }
  return chunks;
}

/// The header, and all the chunks but the pixels'.
void describeImage(Codec &codec, const HostArray &image, PngForm &form) {
  std::vector<png_color> colours;
  std::vector<png_byte> alphas;
  for (const Pixel &entry : form.palette) {
    std::array<png_byte, 4> bytes;
    std::ranges::copy(entry, bytes.begin());
    colours.push_back({bytes[0], bytes[1], bytes[2]});
    alphas.push_back(bytes[3]);
  }
  while (!alphas.empty() && alphas.back() == UINT8_MAX)
    alphas.pop_back();
  Pixel samples = form.transparent.value_or(Pixel{});
  png_color_16 key = {0, samples[0], samples[1], samples[2], samples[0]};
  std::vector<png_unknown_chunk> chunks;
  for (PngForm::Chunk &chunk : form.chunks) {
    chunks.push_back({.data = reinterpret_cast<png_bytep>(chunk.data.data()),
                      .size = chunk.data.size(),
                      .location = chunk.location});
    std::ranges::copy(chunk.name, chunks.back().name);
  }
  auto count = [](const auto &items) { return static_cast<int>(items.size()); };
  codec.run([&] {
    png_set_IHDR(codec.png, codec.info, image.shape[1], image.shape[0],
                 form.depth, form.colourType, form.interlace,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (!colours.empty())
      png_set_PLTE(codec.png, codec.info, colours.data(), count(colours));
    if (!alphas.empty())
      png_set_tRNS(codec.png, codec.info, alphas.data(), count(alphas),
                   nullptr);
    if (form.transparent)
      png_set_tRNS(codec.png, codec.info, nullptr, 1, &key);
    png_set_unknown_chunks(codec.png, codec.info, chunks.data(), count(chunks));
  });
}

} // namespace

bool isPng(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

HostArray readPng(std::string_view bytes, PngForm &form) {
  Codec codec(/*writes=*/false);
  png_structp png = codec.png;
  codec.run([&] {
    png_set_read_fn(png, &bytes, takeBytes);
    // libpng would drop a damaged chunk in silence, even the transparency.
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_chunk_malloc_max(png, bytes.size());
    png_read_info(png, codec.info);
  });
  form = readForm(codec);
  int64_t height = png_get_image_height(png, codec.info);
  int64_t width = png_get_image_width(png, codec.info);
  // Deflate packs at most 1,032 bytes into one, and a pixel takes a bit or
  // more.
  if (height * width / (8 * 1032) > static_cast<int64_t>(bytes.size()))
    throw Failure(ExitCode::File, "it is too short for its " +
                                      std::to_string(width) + " by " +
                                      std::to_string(height) + " pixels");
  HostArray image = HostArray::allocate(form.pixelType(), {height, width});
  codec.run([&] {
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    if (hostIsLittle)
      png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t row = 0; row < height; ++row)
        png_read_row(png, rowOf(image, row), nullptr);
    png_read_end(png, codec.info);
  });
  form.chunks = readChunks(codec);
  return image;
}

void writePng(const HostArray &array, OutputFile &file, const PngForm *source,
              bool replacesSource) {
  PixelFormat format = pixelFormat(array, file);
  PngForm form{format.depth, format.colourType};
  // Many readers take 16 bits of grey, but cut 16 bits of RGBA to 8.
  std::optional<HostArray> encoded =
      source && (replacesSource || source->depth == 16) ? source->encode(array)
                                                        : std::nullopt;
  if (encoded) {
    form = *source;
    format = pixelFormat(*encoded, file);
  }
  if (source)
    form.chunks = source->chunksFor(form);
  if (!replacesSource)
    std::erase_if(form.chunks, std::not_fn(&PngForm::Chunk::givesColourSpace));

  HostArray image = encoded ? *encoded : array.inCOrder();
  std::string bytes;
  Codec codec(/*writes=*/true);
  png_structp png = codec.png;
  describeImage(codec, image, form);
  codec.run([&] {
    png_set_write_fn(png, &bytes, appendBytes, [](png_structp) {});
    png_write_info(png, codec.info);
    png_set_packing(png);
    if (format.padded)
      png_set_filler(png, 0, PNG_FILLER_AFTER);
    if (format.littleEndian)
      png_set_swap(png);
    for (int pass = png_set_interlace_handling(png); pass > 0; --pass)
      for (int64_t row = 0; row < image.shape[0]; ++row)
        png_write_row(png, rowOf(image, row));
    png_write_end(png, codec.info);
  });
  file.write(bytes);
}

} // namespace arrjit::cli
