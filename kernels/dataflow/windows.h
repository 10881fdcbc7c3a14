// A convolution is a matmul of its filters by a matrix that is never stored. That has a column for each
// window and a row for each tap, and is gathered from the images as it is needed.
#pragma once

#include "dataflow/panels.h"

namespace tenstile {

// Of some neighbouring windows, those in which a tap meets a pixel.
struct Run {
  uint32_t count;
  // From the first of the neighbours.
  uint32_t first_window;
  uint32_t window_step;
  uint32_t first_pixel;
  uint32_t pixel_step;
};

// The rows, or the columns, of an image and a filter. Each kind of convolution adds `run_of(windows, tap)`.
struct Side {
  explicit Side(Arguments& arguments)
      : length(arguments.next()),
        step(arguments.next()),
        taps(arguments.next()),
        stride(arguments.next()),
        dilation(arguments.next()),
        padding(arguments.next()) {}

  // How many places, a stride apart from `place` on, lie before `end`.
  uint32_t steps_before(uint32_t end, uint32_t place) const {
    return place < end ? (end - place - 1) / stride + 1 : 0;
  }

  uint32_t length;
  // Between neighbouring pixels, in elements of the buffer.
  uint32_t step;
  uint32_t taps;
  uint32_t stride;
  uint32_t dilation;
  uint32_t padding;
};

template <typename KindOfSide>
class Windows {
 public:
  Windows(Arguments& arguments, uint32_t axes)
      : images_(Access(arguments, axes).view),
        numbers_(arguments, axes),
        channel_step_(arguments.next()),
        rows_(arguments),
        columns_(arguments),
        windows_in_row_(arguments.next()),
        windows_(arguments.next()),
        taps_(arguments.next()),
        blank_(get_write_ptr(kValues)) {
    const uint32_t filler = arguments.next();
    for (uint32_t row = 0; row < kTileSide; ++row)
      fill_row(blank_, images_.buffer.element_bytes, row, 0, kTileSide, filler);
  }

  uint32_t tile_bytes() const { return images_.buffer.tile_bytes(); }

  // As `Factor::fetch`. A tile starts blank, and stays so where a tap meets no pixel.
  [[gnu::noinline]] void fetch(Fetcher& fetcher, const Tile& block, const Panel& panel,
                               uint32_t address) const {
    for (uint32_t index = 0; index < panel.tiles(); ++index)
      noc_async_read(get_noc_addr(blank_), address + index * tile_bytes(), tile_bytes());
    noc_async_read_barrier();

    const uint32_t image = images_.offset + images_.strides.distance_to(block);
    for (uint32_t index = 0; index < panel.tiles(); ++index) {
      const uint32_t along = index / panel.deep.count;
      const uint32_t deep = index % panel.deep.count;
      const uint32_t column = (panel.along.first + along) * kTileSide;
      const Span windows{numbers_.distance_to(block) + column, clipped(column, kTileSide, windows_)};
      const uint32_t first_tap = (panel.deep.first + deep) * kTileSide;
      for (uint32_t tap = first_tap; tap < lesser(first_tap + kTileSide, taps_); ++tap)
        request_tap(fetcher, image, tap, windows, address + panel.slot_of(along, deep) * tile_bytes());
    }
    fetcher.wait();
  }

 private:
  // One row of a tile. Its windows may run on over several rows of the result.
  [[gnu::noinline]] void request_tap(Fetcher& fetcher, uint32_t image, uint32_t tap, Span windows,
                                     uint32_t tile) const {
    const uint32_t channel = image + tap / columns_.taps / rows_.taps * channel_step_;
    const uint32_t tap_row = tap / columns_.taps % rows_.taps;
    const uint32_t tap_column = tap % columns_.taps;
    for (uint32_t done = 0, count = 0; done < windows.count; done += count) {
      const uint32_t window = windows.first + done;
      count = lesser(windows.count - done, windows_in_row_ - window % windows_in_row_);
      const Run down = rows_.run_of({window / windows_in_row_, 1}, tap_row);
      if (down.count == 0) continue;
      const Run across = columns_.run_of({window % windows_in_row_, count}, tap_column);
      const Line line{.element = channel + down.first_pixel * rows_.step + across.first_pixel * columns_.step,
                      .stride = across.pixel_step * columns_.step,
                      .length = across.count,
                      .row = tap % kTileSide,
                      .column = done + across.first_window,
                      .runs_down = false,
                      .spacing = across.window_step,
                      .may_have_gaps = !images_.buffer.is_quantized()};
      move_line(fetcher, images_.buffer, line, tile);
    }
  }

  // The first channel of each image's group. Its strides within a tile are zero, as are those of `numbers_`.
  View images_;
  // The number of the window in a matrix's first column, of all those of its image.
  Strides numbers_;
  uint32_t channel_step_;
  KindOfSide rows_;
  KindOfSide columns_;
  uint32_t windows_in_row_;
  // The columns and the rows of the matrix.
  uint32_t windows_;
  uint32_t taps_;
  uint32_t blank_;
};

}  // namespace tenstile
