#include "schuss/kernels/text_scan.h"

#include <bit>
#include <cstring>
#include <limits>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/text_scan.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<std::uint8_t>;
using ByteVec = hn::Vec<Bytes>;
constexpr Bytes kBytes;
constexpr size_t kByteLanes = hn::MaxLanes(kBytes);
constexpr double kNotPlain = std::numeric_limits<double>::quiet_NaN();

HWY_INLINE ByteVec load_bytes(const char* text) {
  return hn::LoadU(kBytes, reinterpret_cast<const std::uint8_t*>(text));
}

HWY_INLINE hn::Mask<Bytes> equal(ByteVec bytes, char c) {
  return hn::Eq(bytes, hn::Set(kBytes, static_cast<std::uint8_t>(c)));
}

size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  size_t i = 0;
  for (; i + kByteLanes < text.size(); i += kByteLanes) {
    const ByteVec bytes = load_bytes(&text[i]);
    const auto lone_return = hn::AndNot(equal(load_bytes(&text[i + 1]), '\n'), equal(bytes, '\r'));
    count += hn::CountTrue(kBytes, hn::Or(equal(bytes, '\n'), lone_return));
  }
  for (; i < text.size(); ++i) {
    count += text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n"));
  }
  return count;
}

// A bit for each of 64 bytes.
HWY_INLINE std::uint64_t mark_bits(const char* text, std::array<char, 3> marks) {
  std::uint64_t bits = 0;
  SCHUSS_UNROLL for (size_t i = 0; i < 64; i += kByteLanes) {
    const ByteVec bytes = load_bytes(text + i);
    auto found = hn::Or(equal(bytes, '\n'), equal(bytes, '\r'));
    SCHUSS_UNROLL for (const char mark : marks) found = hn::Or(found, equal(bytes, mark));
    std::uint64_t part = 0;
    hn::StoreMaskBits(kBytes, found, reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

size_t find_marks(std::string_view text, std::array<char, 3> marks, std::uint32_t* places) {
  std::uint32_t* out = places;
  for (std::uint32_t first = 0; first < text.size(); first += 64) {
    std::uint64_t bits = mark_bits(&text[first], marks);
    if (text.size() - first < 64) bits &= (std::uint64_t{1} << (text.size() - first)) - 1;
      // Writing whole groups, with some places to spare, keeps the branches predictable.
#if HWY_TARGET == HWY_AVX3
    const hn::ScalableTag<std::uint32_t> offsets;
    SCHUSS_UNROLL for (std::uint32_t i = 0; i < 64; i += 16) {
      const std::uint64_t part = bits >> i;
      const auto mask = hn::LoadMaskBits(offsets, reinterpret_cast<const std::uint8_t*>(&part));
      const auto all = hn::Add(hn::Iota(offsets, i), hn::Set(offsets, first));
      hn::StoreU(hn::Compress(all, mask), offsets, out);
      out += hn::CountTrue(offsets, mask);
    }
#else
    std::uint32_t* const end = out + std::popcount(bits);
    for (; out < end; out += 8) {
      SCHUSS_UNROLL for (size_t i = 0; i < 8; ++i) {
        out[i] = first + std::countr_zero(bits);
        bits &= bits - 1;
      }
    }
    out = end;
#endif
  }
  return out - places;
}

#if HWY_TARGET == HWY_SCALAR

void parse_decimals(const char* /*text*/, const std::uint32_t* /*before*/,
                    std::span<const std::uint32_t> after, char /*point*/, double* values) {
  std::fill_n(values, after.size(), kNotPlain);
}

#else

// Each 64-bit lane works on a field of its own, so nothing branches on a field's length or form.
// The field's last 16 bytes are two words, the head and the tail, with earlier bytes in lower bits.
using Words = hn::ScalableTag<std::uint64_t>;
using WordVec = hn::Vec<Words>;
using Doubles = hn::ScalableTag<double>;
constexpr Words kWords;
constexpr Doubles kDoubles;
constexpr size_t kWordLanes = hn::MaxLanes(kWords);

HWY_INLINE WordVec word(std::uint64_t bits) { return hn::Set(kWords, bits); }
HWY_INLINE ByteVec as_bytes(WordVec words) { return hn::BitCast(kBytes, words); }
HWY_INLINE WordVec as_words(ByteVec bytes) { return hn::BitCast(kWords, bytes); }

// Eight bytes of a field, sorted by what they are.
struct Half {
  ByteVec digits;  // Their values; 0 for the point, the sign and bytes before the field.
  ByteVec point;   // 1 at the point.
  ByteVec minus;   // 1 at a leading minus.
  ByteVec places;  // At the point, how many bytes follow it.
};

// `following` has the number of bytes that follow each byte, and `last` the field's length less 1.
HWY_INLINE Half sort_bytes(ByteVec bytes, ByteVec following, ByteVec last, char point) {
  const hn::RebindToSigned<Bytes> signs;
  const auto outside =
      hn::RebindMask(kBytes, hn::Gt(hn::BitCast(signs, following), hn::BitCast(signs, last)));
  const auto is_point = hn::AndNot(outside, equal(bytes, point));
  const auto is_minus = hn::And(hn::Eq(following, last), equal(bytes, '-'));
  const ByteVec one = hn::Set(kBytes, 1);
  return {hn::IfThenZeroElse(hn::Or(outside, hn::Or(is_point, is_minus)),
                             hn::Sub(bytes, hn::Set(kBytes, '0'))),
          hn::IfThenElseZero(is_point, one), hn::IfThenElseZero(is_minus, one),
          hn::IfThenElseZero(is_point, following)};
}

// Joins neighbours three times: digits to pairs, to fours, to eights.
HWY_INLINE WordVec value_of_digits(WordVec digits) {
  const hn::ScalableTag<std::uint16_t> u16;
  const hn::ScalableTag<std::uint32_t> u32;
  const auto pairs = hn::ShiftRight<8>(hn::Mul(hn::BitCast(u16, digits), hn::Set(u16, 0x0a01)));
  const auto fours = hn::ShiftRight<16>(hn::Mul(hn::BitCast(u32, pairs), hn::Set(u32, 0x640001)));
  return hn::Add(hn::MulEven(fours, hn::Set(u32, 10'000)),
                 hn::ShiftRight<32>(hn::BitCast(kWords, fours)));
}

// The digits as one whole number. Those before the point move one byte on, to close the gap.
HWY_INLINE WordVec significand(const Half& head, const Half& tail, WordVec points) {
  const auto before_point = [](const Half& half, WordVec present) SCHUSS_INLINE_LAMBDA {
    const WordVec lower = hn::Sub(as_words(half.point), word(1));
    return hn::IfThenZeroElse(hn::Eq(present, word(0)), hn::And(as_words(half.digits), lower));
  };
  const auto closed = [](const Half& half, WordVec moving) SCHUSS_INLINE_LAMBDA {
    return hn::Or(hn::Xor(as_words(half.digits), moving), hn::ShiftLeft<8>(moving));
  };
  const WordVec head_moving = before_point(head, points);
  const WordVec tail_moving = before_point(tail, as_words(tail.point));
  const WordVec high = value_of_digits(closed(head, head_moving));
  const WordVec low =
      value_of_digits(hn::Or(closed(tail, tail_moving), hn::ShiftRight<56>(head_moving)));
  const hn::ScalableTag<std::uint32_t> u32;
  return hn::Add(hn::MulEven(hn::BitCast(u32, high), hn::Set(u32, 100'000'000)), low);
}

HWY_INLINE hn::Vec<Doubles> power_of_ten(WordVec exponent) {
  auto power = hn::Set(kDoubles, 1);
  double factor = 10;
  SCHUSS_UNROLL for (std::uint64_t bit = 1; bit < 16; bit *= 2, factor *= factor) {
    power = hn::IfThenElse(hn::RebindMask(kDoubles, hn::TestBit(exponent, word(bit))),
                           hn::Mul(power, hn::Set(kDoubles, factor)), power);
  }
  return power;
}

HWY_INLINE hn::Vec<Doubles> as_doubles(WordVec wholes) {
  return hn::ConvertTo(kDoubles, hn::BitCast(hn::RebindToSigned<Words>(), wholes));
}

// Not 0 where some byte is no digit.
HWY_INLINE WordVec strays_in(ByteVec digits) {
  return as_words(hn::SaturatedSub(digits, hn::Set(kBytes, 9)));
}

// With a point there are at most 15 digits, so the significand and the power of ten are exact
// doubles, and their quotient is correctly rounded (Clinger 1990). `spare` is the length less 1.
HWY_INLINE hn::Vec<Doubles> convert_decimals(WordVec heads, WordVec tails, WordVec spare,
                                             char point) {
  alignas(16) static constexpr std::uint8_t kSpread[16] = {0, 0, 0, 0, 0, 0, 0, 0,
                                                           8, 8, 8, 8, 8, 8, 8, 8};
  const ByteVec last = hn::TableLookupBytes(as_bytes(spare), hn::LoadDup128(kBytes, kSpread));
  const Half head = sort_bytes(as_bytes(heads), as_bytes(word(0x08090a0b0c0d0e0f)), last, point);
  const Half tail = sort_bytes(as_bytes(tails), as_bytes(word(0x0001020304050607)), last, point);
  const WordVec points = hn::SumsOf8(hn::Add(head.point, tail.point));
  const WordVec minus = hn::SumsOf8(hn::Or(head.minus, tail.minus));
  const WordVec places = hn::SumsOf8(hn::Or(head.places, tail.places));

  // A plain decimal has only digits besides, one point at most, a digit at least, and 16 bytes at
  // most. Each term is 0 if so; `sizes` wraps around for a field that is too short.
  const WordVec sizes = hn::Or(spare, hn::Sub(spare, hn::Add(points, minus)));
  const WordVec faults = hn::Or(strays_in(hn::Max(head.digits, tail.digits)),
                                hn::Or(hn::ShiftRight<1>(points), hn::ShiftRight<4>(sizes)));
  const auto size = hn::Div(as_doubles(significand(head, tail, points)), power_of_ten(places));
  const auto value = hn::Or(size, hn::BitCast(kDoubles, hn::ShiftLeft<63>(minus)));
  return hn::IfThenElse(hn::RebindMask(kDoubles, hn::Eq(faults, word(0))), value,
                        hn::Set(kDoubles, kNotPlain));
}

// `words` has each field's head and tail, and `spans` its length plus 1. Fields that are all short
// whole numbers take a fifth of the work.
HWY_INLINE hn::Vec<Doubles> convert(const std::uint64_t* words, WordVec spans, char point) {
  const WordVec low = hn::Load(kWords, words);
  const WordVec high = hn::Load(kWords, words + kWordLanes);
  const WordVec tails = hn::ConcatOdd(kWords, high, low);
  const WordVec spare = hn::Sub(spans, word(2));
  const WordVec inside =
      hn::Shl(word(~std::uint64_t{0}), hn::ShiftLeft<3>(hn::AndNot(spare, word(7))));
  const WordVec digits = hn::And(hn::Xor(tails, word(0x3030303030303030)), inside);
  const WordVec faults = hn::Or(strays_in(as_bytes(digits)), hn::ShiftRight<3>(spare));
  if (hn::AllTrue(kWords, hn::Eq(faults, word(0)))) return as_doubles(value_of_digits(digits));
  return convert_decimals(hn::ConcatEven(kWords, high, low), tails, spare, point);
}

// Even and odd fields go to separate vectors, so that a sparse row's indices are among themselves.
void parse_decimals(const char* text, const std::uint32_t* before,
                    std::span<const std::uint32_t> after, char point, double* values) {
  constexpr size_t kBatch = 256;
  HWY_ALIGN std::uint64_t even[kBatch] = {};
  HWY_ALIGN std::uint64_t odd[kBatch] = {};
  const hn::ScalableTag<std::uint32_t> offsets;
  for (size_t first = 0; first < after.size(); first += kBatch) {
    const size_t count = std::min(kBatch, after.size() - first);
    const std::uint32_t* const stops = after.data() + first;
    // Plain loads fill a batch first, since gathers are slow on most processors.
    _Pragma("GCC unroll 4") for (size_t i = 1; i < count; i += 2) {
      std::memcpy(&even[i - 1], text + stops[i - 1] - 16, 16);
      std::memcpy(&odd[i - 1], text + stops[i] - 16, 16);
    }
    if (count % 2 == 1) std::memcpy(&even[count - 1], text + stops[count - 1] - 16, 16);
    for (size_t i = 0; i < count; i += 2 * kWordLanes) {
      const WordVec spans = hn::BitCast(
          kWords, hn::Sub(hn::LoadU(offsets, stops + i), hn::LoadU(offsets, before + first + i)));
      hn::StoreInterleaved2(convert(&even[i], hn::And(spans, word(0xffffffff)), point),
                            convert(&odd[i], hn::ShiftRight<32>(spans), point), kDoubles,
                            values + first + i);
    }
  }
}

#endif

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {
namespace {

HWY_EXPORT(count_line_ends);
HWY_EXPORT(find_marks);
HWY_EXPORT(parse_decimals);

}  // namespace

std::size_t count_line_ends(std::string_view text) {
  return HWY_DYNAMIC_DISPATCH(count_line_ends)(text);
}

std::size_t find_marks(std::string_view text, std::array<char, 3> marks, std::uint32_t* places) {
  return HWY_DYNAMIC_DISPATCH(find_marks)(text, marks, places);
}

void parse_decimals(const char* text, const std::uint32_t* before,
                    std::span<const std::uint32_t> after, char point, double* values) {
  HWY_DYNAMIC_DISPATCH(parse_decimals)(text, before, after, point, values);
}

}  // namespace schuss::kernels
#endif
