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
      // Writing whole groups, past the last mark if need be, keeps the branches predictable.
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
// The field's end is loaded as two or three words, with earlier bytes in lower bits.
using Words = hn::ScalableTag<std::uint64_t>;
using WordVec = hn::Vec<Words>;
constexpr Words kWords;
constexpr size_t kWordLanes = hn::MaxLanes(kWords);

HWY_INLINE WordVec word(std::uint64_t bits) { return hn::Set(kWords, bits); }
HWY_INLINE ByteVec as_bytes(WordVec words) { return hn::BitCast(kBytes, words); }
HWY_INLINE WordVec as_words(ByteVec bytes) { return hn::BitCast(kWords, bytes); }

// Eight bytes of a field, classified.
struct Piece {
  ByteVec digits;  // Their values; 0 for the point, the sign and bytes before the field.
  ByteVec point;   // 1 at the point.
  ByteVec minus;   // 1 at a leading minus.
  ByteVec places;  // At the point, how many bytes follow it.
};

// `following` has the number of bytes that follow each byte, and `last` the field's length less 1.
HWY_INLINE Piece classify_bytes(ByteVec bytes, ByteVec following, ByteVec last, char point) {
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

// Not 0 where some byte is no digit.
HWY_INLINE WordVec non_digits_in(ByteVec digits) {
  return as_words(hn::SaturatedSub(digits, hn::Set(kBytes, 9)));
}

// The value of each part's digits. Those before the point move one byte on, to close the gap.
template <size_t kParts>
HWY_INLINE void value_parts(const Piece (&parts)[kParts], WordVec (&values)[kParts]) {
  WordVec moving[kParts];
  WordVec point_ahead = word(0);
  SCHUSS_UNROLL for (size_t left = kParts; left > 0; --left) {
    const size_t k = left - 1;
    const WordVec point = as_words(parts[k].point);
    point_ahead = hn::Or(point_ahead, point);
    moving[k] = hn::IfThenZeroElse(hn::Eq(point_ahead, word(0)),
                                   hn::And(as_words(parts[k].digits), hn::Sub(point, word(1))));
  }
  SCHUSS_UNROLL for (size_t k = 0; k < kParts; ++k) {
    WordVec closed =
        hn::Or(hn::Xor(as_words(parts[k].digits), moving[k]), hn::ShiftLeft<8>(moving[k]));
    if (k > 0) closed = hn::Or(closed, hn::ShiftRight<56>(moving[k - 1]));
    values[k] = value_of_digits(closed);
  }
}

// Of the low 32 bits.
HWY_INLINE WordVec times_1e8(WordVec x) {
  const hn::ScalableTag<std::uint32_t> u32;
  return hn::MulEven(hn::BitCast(u32, x), hn::Set(u32, 100'000'000));
}

HWY_INLINE DoubleVec power_of_ten(WordVec exponent, std::uint64_t most) {
  auto power = hn::Set(kDoubles, 1);
  double factor = 10;
  SCHUSS_UNROLL for (std::uint64_t bit = 1; bit <= most; bit *= 2, factor *= factor) {
    power = hn::IfThenElse(hn::RebindMask(kDoubles, hn::TestBit(exponent, word(bit))),
                           hn::Mul(power, hn::Set(kDoubles, factor)), power);
  }
  return power;
}

HWY_INLINE DoubleVec as_doubles(WordVec wholes) {
  return hn::ConvertTo(kDoubles, hn::BitCast(hn::RebindToSigned<Words>(), wholes));
}

// whole / power for up to 63 bits. The whole is the sum of two doubles, and a fused multiply-add
// gives the first quotient's remainder exactly. Where the correction is so near to a tie that its
// own error could change the rounding, the result is NaN.
HWY_INLINE DoubleVec long_quotient(WordVec whole, DoubleVec power) {
  const DoubleVec high = as_doubles(hn::AndNot(word(0x7ff), whole));
  const DoubleVec low = as_doubles(hn::And(word(0x7ff), whole));
  const DoubleVec rounded = hn::Add(high, low);
  const DoubleVec lost = hn::Sub(low, hn::Sub(rounded, high));
  const DoubleVec quotient = hn::Div(rounded, power);
  const DoubleVec rest = hn::Div(hn::Add(hn::NegMulAdd(quotient, power, rounded), lost), power);
  const DoubleVec less = hn::MulAdd(rest, hn::Set(kDoubles, 1 - 1e-9), quotient);
  const DoubleVec more = hn::MulAdd(rest, hn::Set(kDoubles, 1 + 1e-9), quotient);
  return hn::IfThenElse(hn::Eq(less, more), less, hn::Set(kDoubles, kNotPlain));
}

// `last` is the field's length less 1. Within two words a point leaves at most 15 digits, so they
// and the power of ten are exact doubles, and their quotient is correctly rounded (Clinger 1990).
template <size_t kParts>
HWY_INLINE DoubleVec convert_decimals(const WordVec (&words)[kParts], WordVec last, char point) {
  constexpr std::uint64_t kMostLast =
      std::min<std::size_t>(8 * kParts - 1, 22);  // 1e22 is the last exact power.
  alignas(16) static constexpr std::uint8_t kSpread[16] = {0, 0, 0, 0, 0, 0, 0, 0,
                                                           8, 8, 8, 8, 8, 8, 8, 8};
  const ByteVec last_bytes = hn::TableLookupBytes(as_bytes(last), hn::LoadDup128(kBytes, kSpread));
  Piece parts[kParts] = {};  // On NEON, GCC cannot inline vectors into an implicit constructor.
  Piece all = {hn::Zero(kBytes), hn::Zero(kBytes), hn::Zero(kBytes), hn::Zero(kBytes)};
  SCHUSS_UNROLL for (size_t k = 0; k < kParts; ++k) {
    const WordVec following = word(0x0001020304050607 + 0x0808080808080808 * (kParts - 1 - k));
    parts[k] = classify_bytes(as_bytes(words[k]), as_bytes(following), last_bytes, point);
    all = {hn::Max(all.digits, parts[k].digits), hn::Add(all.point, parts[k].point),
           hn::Or(all.minus, parts[k].minus), hn::Or(all.places, parts[k].places)};
  }
  const WordVec points = hn::SumsOf8(all.point);
  const WordVec minus = hn::SumsOf8(all.minus);
  const DoubleVec power = power_of_ten(hn::SumsOf8(all.places), kMostLast);
  WordVec values[kParts];
  value_parts(parts, values);

  // A plain decimal has only digits besides, one point at most, a digit at least, and a length
  // that fits. A difference that is negative shows in its top bit.
  WordVec negative = hn::Or(hn::Sub(last, hn::Add(points, minus)), hn::Sub(word(kMostLast), last));
  WordVec leading = values[0];
  if constexpr (kParts > 1) leading = hn::Add(times_1e8(leading), values[1]);
  DoubleVec size;
  if constexpr (kParts <= 2) {
    size = hn::Div(as_doubles(leading), power);
  } else {
    const WordVec upper = hn::ShiftLeft<32>(times_1e8(hn::ShiftRight<32>(leading)));
    size = long_quotient(hn::Add(hn::Add(upper, times_1e8(leading)), values[2]), power);
    negative = hn::Or(negative, hn::Sub(word(900), values[0]));  // Beyond 63 bits.
  }
  const WordVec faults = hn::Or(non_digits_in(all.digits),
                                hn::Or(hn::ShiftRight<1>(points), hn::ShiftRight<63>(negative)));
  const auto value = hn::Or(size, hn::BitCast(kDoubles, hn::ShiftLeft<63>(minus)));
  return hn::IfThenElse(hn::RebindMask(kDoubles, hn::Eq(faults, word(0))), value,
                        hn::Set(kDoubles, kNotPlain));
}

// Takes the shortest path that suits all the lanes. `words` has each field's last two words, and
// `spans` its length plus 1. The fields end at every second one of `stops`.
HWY_INLINE DoubleVec convert(const std::uint64_t* words, WordVec spans, const char* text,
                             std::span<const std::uint32_t> stops, char point) {
  const WordVec low = hn::Load(kWords, words);
  const WordVec high = hn::Load(kWords, words + kWordLanes);
  const WordVec tails = hn::ConcatOdd(kWords, high, low);
  const WordVec last = hn::Sub(spans, word(2));
  const WordVec inside =
      hn::Shl(word(~std::uint64_t{0}), hn::ShiftLeft<3>(hn::AndNot(last, word(7))));
  const WordVec digits = hn::And(hn::Xor(tails, word(0x3030303030303030)), inside);
  const WordVec faults = hn::Or(non_digits_in(as_bytes(digits)), hn::ShiftRight<3>(last));
  if (hn::AllTrue(kWords, hn::Eq(faults, word(0)))) return as_doubles(value_of_digits(digits));
  if (hn::AllTrue(kWords, hn::Eq(hn::ShiftRight<3>(last), word(0)))) {
    return convert_decimals<1>({tails}, last, point);
  }

  const WordVec heads = hn::ConcatEven(kWords, high, low);
  if (!HWY_NATIVE_FMA || hn::AllFalse(kWords, hn::Eq(hn::ShiftRight<3>(last), word(2)))) {
    return convert_decimals<2>({heads, tails}, last, point);
  }
  HWY_ALIGN std::uint64_t fronts[kWordLanes] = {};
  for (size_t lane = 0; lane < kWordLanes && 2 * lane < stops.size(); ++lane) {
    std::memcpy(&fronts[lane], text + stops[2 * lane] - 24, 8);
  }
  return convert_decimals<3>({hn::Load(kWords, fronts), heads, tails}, last, point);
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
      const auto rest = after.subspan(first + i);
      hn::StoreInterleaved2(
          convert(&even[i], hn::And(spans, word(0xffffffff)), text, rest, point),
          convert(&odd[i], hn::ShiftRight<32>(spans), text, rest.subspan(1), point), kDoubles,
          values + first + i);
    }
  }
}

#endif

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(std::size_t, count_line_ends, (std::string_view text), (text))
SCHUSS_DISPATCH(std::size_t, find_marks,
                (std::string_view text, std::array<char, 3> marks, std::uint32_t* places),
                (text, marks, places))
SCHUSS_DISPATCH(void, parse_decimals,
                (const char* text, const std::uint32_t* before,
                 std::span<const std::uint32_t> after, char point, double* values),
                (text, before, after, point, values))

}  // namespace schuss::kernels
#endif
