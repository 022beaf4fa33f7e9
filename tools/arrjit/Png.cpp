// PNG through libpng's full interface. Its simplified one would change the
// samples to correct their gamma.

#include "Failure.h"
#include "Formats.h"

#include "arrjit/arrjit.hpp"

#include <bit>
#include <cstring>

#include <png.h>

namespace arrjit::cli {
namespace {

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
  bool hostIsLittle = std::endian::native == std::endian::little;
  return {depth, colourTypes[channels - 1],
          image.itemSize() > lanes * arrjit_dtype_size(lane),
          hostIsLittle != (arrjit_dtype_is_swapped(lane) != 0)};
}

} // namespace

bool isPng(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

HostArray readPng(std::string_view bytes) {
  Codec codec(/*writes=*/false);
  png_structp png = codec.png;
  int passes = 0;
  codec.run([&] {
    png_set_read_fn(png, &bytes, takeBytes);
    png_read_info(png, codec.info);
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
    passes = png_set_interlace_handling(png);
  });
  int64_t height = png_get_image_height(png, codec.info);
  int64_t width = png_get_image_width(png, codec.info);
  // Deflate packs at most 1,032 bytes into one, and a pixel takes a bit or
  // more.
  if (height * width / (8 * 1032) > static_cast<int64_t>(bytes.size()))
    throw Failure(ExitCode::File, "it is too short for its " +
                                      std::to_string(width) + " by " +
                                      std::to_string(height) + " pixels");
  HostArray image =
      HostArray::allocate(arrjit::dtype("uchar4"), {height, width});
  codec.run([&] {
    png_read_update_info(png, codec.info);
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t row = 0; row < height; ++row)
        png_read_row(png, rowOf(image, row), nullptr);
    png_read_end(png, nullptr);
  });
  return image;
}

void writePng(const HostArray &array, OutputFile &file) {
  PixelFormat format = pixelFormat(array, file);
  HostArray image = array.inCOrder();
  std::string bytes;
  Codec codec(/*writes=*/true);
  png_structp png = codec.png;
  codec.run([&] {
    png_set_write_fn(png, &bytes, appendBytes, [](png_structp) {});
    png_set_IHDR(png, codec.info, image.shape[1], image.shape[0], format.depth,
                 format.colourType, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, codec.info);
    png_set_packing(png);
    if (format.padded)
      png_set_filler(png, 0, PNG_FILLER_AFTER);
    if (format.littleEndian)
      png_set_swap(png);
    for (int64_t row = 0; row < image.shape[0]; ++row)
      png_write_row(png, rowOf(image, row));
    png_write_end(png, nullptr);
  });
  file.write(bytes);
}

} // namespace arrjit::cli
