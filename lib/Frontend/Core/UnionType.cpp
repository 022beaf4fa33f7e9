// The one type that holds every case of a union, and how a join carries them.

#include "Constructors.h"
#include "HostMath.h"
#include "Numbers.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <cmath>

namespace arrjit::frontend {
namespace {

using enum ScalarKind;

/// A counter would bring a new candidate each time that its loop is written.
constexpr unsigned mostGrowths = 3;

Type typeOfCase(Context &c, const Value &number) {
  Type type = typeOf(number).value();
  return {nativeOrder(strengthen(c, type)), type.weak};
}

/// An integer beyond an int64 has no run-time form, so it is a type of its own.
bool isBig(const std::vector<Host> &candidates) {
  return !candidates.empty() && candidates.front().big;
}

/// The condition that `kind` has the exact value of a Python number.
Expr isHeld(Context &c, const Host &host, ScalarKind kind) {
  if (host.kind == Bool)
    return 1;
  if (isInteger(kind))
    return fitsIn(host, kind);
  ScalarKind real = realKind(kind);
  Host number = host;
  if (isInteger(host.kind)) {
    if (!c.env.guard(isExactDouble(host)))
      return 0;
    number = castHost(c, host, Float64).value();
  }
  auto survives = [&](const Expr &part) -> Expr {
    if (std::optional<int64_t> bits = part.constant()) {
      auto value = std::bit_cast<double>(*bits);
      return std::isnan(value) ||
             floatValue(floatBits(value, real), real) == value;
    }
    std::optional<Host> rounded = castHost(c, {Float64, false, part}, real);
    return rounded ? eq(rounded->re, part) : 0;
  };
  return both(survives(number.re), survives(number.im));
}

} // namespace

bool areHeld(Context &c, const std::vector<Host> &candidates, ScalarKind kind) {
  return !candidates.empty() && llvm::all_of(candidates, [&](const Host &host) {
    return c.env.guard(isHeld(c, host, kind));
  });
}

Value toPart(Context &c, Value number, const Type &type) {
  number.cases.reset();
  Type own = typeOf(number).value();
  if (type.weak && own.weak && !type.dtype.isRecord() &&
      categoryOf(type.dtype.scalar()) == categoryOf(own.dtype.scalar()))
    return number;
  if (type.weak && type.dtype != Int64)
    return callType(c, type, {{number}});
  // Only a Python number is checked against the range of an integer type.
  const auto *host = number.as<Host>();
  if (!type.dtype.isRecord() && isInteger(type.dtype.scalar()) &&
      !(host && host->big))
    number = withWeakness(number, false);
  if (own.dtype != type.dtype || (host && host->big))
    number = castTo(c, number, type.dtype);
  return withWeakness(number, type.weak);
}

std::optional<size_t> UnionType::find(Context &c, const Case &each) const {
  Type type = typeOfCase(c, each.number);
  for (auto [position, member] : llvm::enumerate(members))
    if (member.type.dtype == type.dtype && member.type.weak == type.weak &&
        isBig(member.candidates) == isBig(each.candidates) &&
        (!isBig(each.candidates) ||
         identical(member.candidates[0], each.candidates[0])))
      return position;
  return std::nullopt;
}

bool UnionType::admit(Member &member,
                      const std::vector<Host> &candidates) const {
  if (member.isOpen)
    return false;
  size_t known = member.candidates.size();
  member.isOpen = candidates.empty();
  for (const Host &host : candidates) {
    member.isOpen |= host.re.hasVariablesFrom(firstInner) ||
                     host.im.hasVariablesFrom(firstInner);
    if (llvm::none_of(member.candidates, [&](const Host &other) {
          return identical(host, other);
        }))
      member.candidates.push_back(host);
  }
  member.growths += member.candidates.size() != known;
  member.isOpen |= member.candidates.size() > limits::candidates ||
                   member.growths > mostGrowths;
  if (member.isOpen)
    member.candidates.clear();
  return member.isOpen || member.candidates.size() != known;
}

Type UnionType::promotion(Context &c) const {
  std::vector<Type> types;
  types.reserve(members.size());
  bool hasOpen = llvm::any_of(members, [](const Member &member) {
    return member.isOpen && !member.type.weak;
  });
  for (const Member &member : members)
    types.push_back(
        {member.type.dtype,
         member.type.weak || (hasOpen && !member.isOpen && !isComposite)});
  return types.size() == 1 ? types[0] : resultType(c, types);
}

Type UnionType::holdingType(Context &c) const {
  Type type = promotion(c);
  if (isComposite || members.size() == 1)
    return type;
  for (const Member &member : members) {
    ScalarKind kind = type.dtype.scalar();
    ScalarKind own =
        isBig(member.candidates) ? UInt64 : member.type.dtype.scalar();
    if ((member.isOpen && !member.type.weak) || promote(kind, own) == kind ||
        areHeld(c, member.candidates, kind))
      continue;
    // No integer type holds them all: settled() checks whichever is likelier.
    if (isInteger(kind) && own == UInt64)
      type = {UInt64};
    else if (kind != UInt64)
      type = resultType(c, {type, {own}});
    else if (llvm::any_of(member.candidates, [&](const Host &host) {
               return c.env.guard(lt(host.re, 0));
             }))
      type = {Int64};
  }
  return type;
}

std::pair<size_t, bool> UnionType::add(Context &c, const Case &each) {
  size_t position = find(c, each).value_or(members.size());
  if (position == members.size())
    members.push_back({typeOfCase(c, each.number)});
  isComposite |= members[position].type.dtype.isRecord();
  return {position, admit(members[position], each.candidates)};
}

bool UnionType::add(Context &c, const Value &value) {
  bool changed = !isSingle(value) && !std::exchange(isComposite, true);
  for (const Case &each : casesOf(value))
    changed |= add(c, each).second;
  if (changed)
    common = holdingType(c);
  return changed;
}

bool UnionType::includes(Context &c, const Value &number) const {
  return llvm::any_of(casesOf(number), [&](const Case &each) {
    return find(c, each).has_value();
  });
}

bool UnionType::isWidened(Context &c) const {
  return promotion(c).dtype != common.dtype;
}

/// A constant needs none, and nor does a case that the first part is as it is.
bool UnionType::hasOwnPart(const Member &member) const {
  if (member.candidates.size() == 1)
    return false;
  return member.type.dtype != common.dtype ||
         llvm::none_of(members, [&](const Member &other) {
           return other.type.dtype == common.dtype &&
                  other.type.weak == common.weak;
         });
}

std::vector<Type> UnionType::partTypes() const {
  std::vector<Type> types = {common};
  if (isComposite || members.size() == 1)
    return types;
  for (const Member &member : members) {
    types.push_back({Bool, true});
    if (hasOwnPart(member))
      types.push_back(member.type);
  }
  return types;
}

std::vector<std::optional<Value>> UnionType::split(Context &c,
                                                   const Value &value) const {
  std::vector<std::optional<Value>> parts = {value};
  if (isComposite || members.size() == 1)
    return parts;
  Cases cases = casesOf(value);
  for (auto [position, member] : llvm::enumerate(members)) {
    auto found =
        llvm::find_if(cases, [&, position = position](const Case &each) {
          return find(c, each) == position;
        });
    bool isPresent = found != cases.end();
    parts.emplace_back(isPresent ? found->condition : Host::boolean(0));
    if (hasOwnPart(member))
      parts.push_back(isPresent ? std::optional(found->number) : std::nullopt);
  }
  return parts;
}

Value UnionType::assemble(const Values &parts) const {
  Value value = parts[0];
  Union result;
  auto next = parts.begin() + 1;
  if (isComposite || (members.size() == 1 && members[0].isOpen))
    return value;
  for (const Member &member : members) {
    if (members.size() == 1) {
      result.cases.push_back({Host::boolean(1), value, member.candidates});
      break;
    }
    Value condition = *next++;
    result.cases.push_back({condition,
                            hasOwnPart(member) ? *next++
                            : member.candidates.size() == 1
                                ? member.candidates[0]
                                : withWeakness(value, member.type.weak),
                            member.candidates});
  }
  value.cases = std::make_shared<Union>(std::move(result));
  return value;
}

} // namespace arrjit::frontend
