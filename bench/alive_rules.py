"""Puts the rules of Alive's `.opt` files into Tenet's language, over the `llvm` prelude."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

#: A type that the rule leaves open is tried at these.
WIDTHS = "u4, u8, u32"
MEMORY = re.compile(r"\b(load|store|alloca|getelementptr|ptrtoint|inttoptr)\b")
TOKEN = re.compile(r"u>>|u[<>]=?|[/%]u\b(?= *[\w(])|%[\w.]+|\w+|<<|>>|[<>=!]=|&&|\|\||\S")

SIGNED = "signed({0}) @ signed({1})"
#: From the loosest binding to the tightest. `{t}` is the type of the result.
LEVELS: list[dict[str, str]] = [
    {"||": "{0} or {1}"},
    {"&&": "{0} and {1}"},
    {op: f"{{0}} {op.lstrip('u')} {{1}}" for op in ("==", "!=", "u<", "u<=", "u>", "u>=")}
    | {op: SIGNED.replace("@", op) for op in ("<", "<=", ">", ">=")},
    {"|": "{0} | {1}"},
    {"^": "{0} ^ {1}"},
    {"&": "{0} & {1}"},
    {"<<": "{0} << {1}", "u>>": "{0} >> {1}", ">>": "{t}(signed({0}) >> signed({1}))"},
    {"+": "{0} + {1}", "-": "{0} - {1}"},
    {
        "*": "{0} * {1}",
        "/u": "{0} // {1}",
        "%u": "{0} % {1}",
        "/": "{t}(truncdiv(signed({0}), signed({1})))",
        "%": "{t}(truncmod(signed({0}), signed({1})))",
    },
]
COMPARISONS = 2

#: An analysis is taken to know all that is true, which is when the rule fires most.
PREDICATES = {
    "isPowerOf2": "popcount({0}) == 1",
    "isPowerOf2OrZero": "{0} & {0} - 1 == 0",
    "isSignBit": "signed({0}) < 0 and {0} << 1 == 0",
    "isShiftedMask": "{0} != 0 and (({0} - 1 | {0}) + 1) & {0} == 0",
    "MaskedValueIsZero": "{0} & {1} == 0",
    "WillNotOverflowUnsignedShl": "{0} << {1} >> {1} == {0}",
    "hasOneUse": "true",
}
for _op in ("Add", "Sub", "Mul"):
    PREDICATES[f"WillNotOverflowUnsigned{_op}"] = f"not {_op.lower()}_overflows({{0}}, {{1}})"
    PREDICATES[f"WillNotOverflowSigned{_op}"] = f"not {_op.lower()}_overflows(signed({{0}}), signed({{1}}))"
SAME_TYPE = {
    "abs": "abs({0}, false)",
    "lshr": "{0} >> {1}",
    "max": "smax({0}, {1})",
    "umax": "umax({0}, {1})",
    "computeKnownZeroBits": "~{0}",
    "computeKnownOneBits": "{0}",
}
ANY_TYPE = {
    "log2": "{t}(clz(cast({s}, 1)) - clz({0}))",
    "countLeadingZeros": "{t}(clz({0}))",
    "countTrailingZeros": "{t}(ctz({0}))",
    "ComputeNumSignBits": "{t}(clz(where(signed({0}) < 0, ~{0}, {0})))",
    "width": "{t}(u8(width({s})))",
    "zext": "zext({t}, {0})",
    "sext": "sext({t}, {0})",
    "trunc": "trunc({t}, {0})",
    "ZExtOrTrunc": "{t}({0})",
}


class UnstatedError(Exception):
    pass


@dataclass(eq=False)
class Type:
    """A class of values that have one width."""

    width: int | None = None
    parent: "Type | None" = None
    name: str = ""

    def root(self) -> "Type":
        return self.parent.root() if self.parent else self

    def join(self, other: "Type") -> None:
        a, b = self.root(), other.root()
        if a.width and b.width and a.width != b.width:
            raise UnstatedError("its types disagree")
        if a is not b:
            a.width, b.parent = a.width or b.width, a


@dataclass(eq=False)
class Value:
    form: str
    operands: list["Value"] = field(default_factory=list)
    type: Type = field(default_factory=Type)

    def parts(self) -> Iterator["Value"]:
        yield self
        for operand in self.operands:
            yield from operand.parts()

    def text(self) -> str:
        own = self.type.root().name
        first = self.operands[0].type.root().name if self.operands else own
        text = self.form.format(*(operand.text() for operand in self.operands), t=own, s=first)
        return text if re.fullmatch(r"[\w:]+|\w+\([^()]*\)", text) else f"({text})"


def alike(form: str, operands: list[Value], result: Type | None = None) -> Value:
    for operand in operands[1:]:
        operands[0].type.join(operand.type)
    return Value(form, operands, result or operands[0].type)


class RuleReader:
    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.inputs: list[Value] = []
        self.named_types: dict[str, Type] = {}
        self.orders: list[tuple[Type, Type]] = []  # the narrower first
        self.tokens: list[str] = []

    def accept(self, *words: str) -> str:
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in words else ""

    def expression(self, level: int = 0) -> Value:
        if level == COMPARISONS and self.accept("!"):
            return Value("not {0}", [self.expression(level)])
        if level == len(LEVELS):
            return self.atom()
        left = self.expression(level + 1)
        while op := self.accept(*LEVELS[level]):
            operands = [left, self.expression(level + 1)]
            left = alike(LEVELS[level][op], operands, Type(1) if level <= COMPARISONS else None)
        return left

    def atom(self) -> Value:
        word = self.tokens.pop(0)
        if word in "-~":
            return alike(word + "{0}", [self.atom()])
        if word == "(":
            inner = self.expression()
            self.accept(")")
            return inner
        if word.isdigit():
            return Value(f"{{t}}(u64({word}))")
        if word in ("true", "false"):
            return Value(f"u1({word})", type=Type(1))
        if self.accept("("):
            operands = [self.expression()]
            while self.accept(","):
                operands.append(self.expression())
            self.accept(")")
            return self.call(word, operands)
        if word not in self.values:
            if not re.fullmatch(r"C\d?|%.*", word):
                raise UnstatedError(f"`{word}` is not known")
            name = word.lower() if word[0] == "C" else "v_" + re.sub(r"\W", "_", word[1:])
            self.values[word] = Value(name + ":{t}")
            self.inputs.append(self.values[word])
        return self.values[word]

    def call(self, name: str, operands: list[Value]) -> Value:
        if name in PREDICATES:
            return alike(PREDICATES[name], operands, Type(1))
        if name in SAME_TYPE:
            return alike(SAME_TYPE[name], operands)
        if name not in ANY_TYPE:
            raise UnstatedError(f"`{name}` is not known")
        value = Value(ANY_TYPE[name], operands)
        if name in ("zext", "sext"):
            self.orders.append((operands[0].type, value.type))
        if name == "trunc":
            self.orders.append((value.type, operands[0].type))
        return value

    def written_type(self) -> Type:
        if re.fullmatch(r"i\d+", self.tokens[0]):
            return Type(int(self.tokens.pop(0)[1:]))
        return self.named_types.setdefault(word, Type()) if (word := self.accept("Ty")) else Type()

    def operands(self) -> list[Value]:
        found: list[Value] = []
        while not found or self.accept(","):
            written = self.written_type()
            found.append(self.expression(COMPARISONS + 1))
            found[-1].type.join(written)
        return found

    def instruction(self) -> Value:
        if self.tokens[1:2] == ["("]:
            return self.operands()[0]
        if self.accept("icmp"):
            return alike(f"icmp_{self.tokens.pop(0)}({{0}}, {{1}})", self.operands(), Type(1))
        if self.accept("select"):
            condition, *arms = self.operands()
            condition.type.join(Type(1))
            return Value("select({0}, {1}, {2})", [condition, *arms], alike("", arms).type)
        if cast := self.accept("zext", "sext", "trunc", "ZExtOrTrunc"):
            value = self.call(cast, self.operands())
            value.type.join(self.written_type() if self.accept("to") else Type())
            return value
        binary = (
            "add",
            "sub",
            "mul",
            "udiv",
            "sdiv",
            "urem",
            "srem",
            "shl",
            "lshr",
            "ashr",
            "and",
            "or",
            "xor",
        )
        if not (op := self.accept(*binary)):
            return self.operands()[0]
        flags = set(iter(lambda: self.accept("nuw", "nsw", "exact"), ""))
        name = "_".join([op, *(flag for flag in ("nuw", "nsw", "exact") if flag in flags)])
        return alike(name + ("_" if op in ("and", "or") else "") + "({0}, {1})", self.operands())

    def parse(self, text: str, is_instruction: bool) -> Value:
        self.tokens = TOKEN.findall(text)
        value = self.instruction() if is_instruction else self.expression()
        if self.tokens:
            raise UnstatedError(f"`{text}` is not understood")
        return value

    def side(self, lines: list[str]) -> tuple[str, Value]:
        for line in lines:
            name, text = (part.strip() for part in line.split("=", 1))
            value = self.parse(text, True)
            if name in self.values:
                value.type.join(self.values[name].type)
            self.values[name] = value
        return name, value

    def rule(self, lines: list[str]) -> str:
        """From the `for` clause on."""
        body = [line for line in lines if not line.startswith("Pre:")]
        root, pattern = self.side(body[: body.index("=>")])
        guard = [self.parse(line[4:], False) for line in lines if line.startswith("Pre:")]
        self.side(body[body.index("=>") + 1 :])
        result = self.values[root]
        types = dict.fromkeys(part.type.root() for side in (pattern, result, *guard) for part in side.parts())
        held = {part.type.root() for part in pattern.parts()} | {
            t.root() for pair in self.orders for t in pair
        }
        ranges: list[str] = []
        for one in types:
            # A type that no value of the program has is that of a count.
            one.name = f"u{one.width or 32}" if one.width or one not in held else f"T{len(ranges)}"
            if one.name[0] == "T":
                ranges.append(f"{one.name} in {WIDTHS}")
        clauses = [f"width({narrow.root().name}) < width({wide.root().name})" for narrow, wide in self.orders]
        clauses += [clause.text() for clause in guard]
        ending = "  if " + ", ".join(dict.fromkeys(clauses)) if clauses else ""
        header = ", ".join(ranges) or pattern.type.root().name
        return f"for {header}: {pattern.text()}  =>  {result.text()}{ending}"


def blocks_of(text: str) -> Iterator[tuple[str, list[str]]]:
    """The name and the lines of each rule."""
    for block in re.split(r"^(?=Name:)", re.sub(";.*", "", text), flags=re.MULTILINE):
        lines = [line.strip() for line in block.splitlines() if line.strip()]
        if lines:
            yield lines[0].removeprefix("Name:").strip(), lines[1:]
