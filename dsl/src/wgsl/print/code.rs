//! The text of an expression, with only the parentheses that WGSL's grammar needs.

use std::fmt;

/// How tightly an expression binds, tightest first. WGSL never mixes two bitwise or two logical
/// operators without parentheses, so those remember which they are.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binds {
    Atom,
    Unary,
    Product,
    Sum,
    Shift,
    Comparison,
    Chain(&'static str),
}

#[derive(Clone)]
pub(super) struct Code {
    text: String,
    binds: Binds,
}

impl Code {
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), binds: Binds::Atom }
    }

    /// A number, which may start with a sign.
    pub fn number(text: String) -> Self {
        Self { binds: if text.starts_with('-') { Binds::Unary } else { Binds::Atom }, text }
    }

    /// `self.member` or `self[index]`
    pub fn followed_by(self, accessor: &str) -> Self {
        Self::atom(self.within(Binds::Atom) + accessor)
    }

    /// The text, in parentheses unless it binds at least as tightly as `loosest`.
    fn within(self, loosest: Binds) -> String {
        if self.binds <= loosest { self.text } else { ["(", &self.text, ")"].concat() }
    }

    pub fn prefix(symbol: &str, operand: Self) -> Self {
        Self { text: [symbol, &operand.within(Binds::Atom)].concat(), binds: Binds::Unary }
    }

    pub fn infix(lhs: Self, symbol: &'static str, rhs: Self) -> Self {
        use Binds::*;
        let (binds, left, right) = match symbol {
            "*" | "/" | "%" => (Product, Product, Unary),
            "+" | "-" => (Sum, Sum, Product),
            "<<" | ">>" => (Shift, Unary, Unary),
            "&" | "|" | "^" => (Chain(symbol), Unary, Unary),
            "&&" | "||" => (Chain(symbol), Comparison, Comparison),
            _ => (Comparison, Sum, Sum),
        };
        let continues_chain = lhs.binds == Chain(symbol);
        let lhs = if continues_chain { lhs.text } else { lhs.within(left) };
        Self { text: [&lhs, " ", symbol, " ", &rhs.within(right)].concat(), binds }
    }

    pub fn call(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut arguments: Vec<_> = arguments.into_iter().collect();
        // WGSL reads `f(a < b, c > d)` as a template list.
        let mut closer_follows = false;
        for argument in arguments.iter_mut().rev() {
            if closer_follows && argument.binds >= Binds::Comparison && argument.text.contains('<')
            {
                argument.text = format!("({})", argument.text);
            }
            closer_follows |= argument.text.contains('>');
        }
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.text).collect();
        Self::atom([name, "(", &arguments.join(", "), ")"].concat())
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
