//! The expressions that every type has.

use super::scope::Access;
use super::text::{enclosed, on_one_line};
use super::types::{Int, Ty, U32};
use super::{Generator, variants};

impl Generator {
    /// An expression whose type needs no context.
    pub fn expression(&mut self, ty: &Ty) -> String {
        if self.body.operations == 0 || (self.body.depth > 0 && self.random.one_in(4)) {
            return self.leaf(ty);
        }
        self.body.operations -= 1;
        self.body.depth += 1;
        let special = match self.random.below(28) {
            0..3 => Some(self.choice_of(ty)),
            3..6 => Some(self.block_of(ty)),
            6 => Some(self.labelled_block(Some(ty))),
            7 => self.counted_loop(Some(ty)),
            8..11 => self.call_giving(ty),
            11 => self.part_of_temporary(ty),
            12 => self.closure_calls(ty),
            13..16 => self.consumed(ty),
            _ => None,
        };
        let code = special.unwrap_or_else(|| match ty {
            Ty::Bool => self.condition(),
            Ty::Int(int) => self.integer(*int),
            Ty::F32 | Ty::F64 => self.float(ty),
            Ty::Vector(int, _) => self.vector(ty, *int),
            Ty::Enum(_) => self.choice_of(ty),
            Ty::Variants(fields) => self.any_variant(*fields, Self::inferred),
            _ => self.aggregate(ty),
        });
        self.body.depth -= 1;
        on_one_line(&code)
    }

    /// An expression for a context that knows the type.
    pub fn inferred(&mut self, ty: &Ty) -> String {
        if self.random.one_in(5) { self.literal(ty, false) } else { self.expression(ty) }
    }

    pub fn operand(&mut self, ty: &Ty) -> String {
        enclosed(self.expression(ty))
    }

    pub fn inferred_operand(&mut self, ty: &Ty) -> String {
        enclosed(self.inferred(ty))
    }

    /// Two operands, of which either may take its type from the other.
    pub fn operands(&mut self, ty: &Ty) -> (String, String) {
        match self.random.below(8) {
            0 => (enclosed(self.literal(ty, !ty.is_scalar())), self.operand(ty)),
            _ => (self.operand(ty), self.inferred_operand(ty)),
        }
    }

    /// Seldom a constant, since constants fold away.
    pub fn leaf(&mut self, ty: &Ty) -> String {
        if self.random.one_in(12) {
            return self.literal(ty, true);
        }
        if let Some(place) = self.place(Access::Read, |it| it == ty) {
            return self.spell(&place);
        }
        if !ty.is_scalar() {
            return self.construct(ty, Self::leaf);
        }
        let Some(place) = self.place(Access::Read, |it| matches!(it, Ty::Int(_))) else {
            return self.literal(ty, true);
        };
        let source = enclosed(self.spell(&place));
        self.convert_integer(&source, &place.ty, ty)
    }

    /// A value of the scalar type `to` that depends on the integer `source`.
    pub fn convert_integer(&mut self, source: &str, from: &Ty, to: &Ty) -> String {
        match to {
            _ if from == to => source.to_owned(),
            Ty::Bool => format!("{source} & {} {} 0", self.word("1 2 3 4"), self.word("== !=")),
            Ty::F32 | Ty::F64 if matches!(from, Ty::Int(int) if int.bits() == 8) => {
                format!("{source} as {to} * 0.25")
            }
            Ty::F32 | Ty::F64 => format!("({source} % 1024) as {to} * 0.25"),
            Ty::Variants(fields) => {
                let [a, b, c] = [0, 1, 2].map(|k| {
                    self.variant(k, *fields, |this, ty| this.convert_integer(source, from, ty))
                });
                format!("match {source} & 3 {{ 0 => {a}, 1 => {b}, _ => {c} }}")
            }
            Ty::Enum(_) => {
                let (even, odd) = (self.literal(to, true), self.literal(to, true));
                format!("if {source} & 1 == 0 {{ {even} }} else {{ {odd} }}")
            }
            Ty::Int(int) => cast(source, from, *int),
            _ => self.construct(to, |this, part| this.convert_integer(source, from, part)),
        }
    }

    pub fn construct(&mut self, ty: &Ty, mut part: impl FnMut(&mut Self, &Ty) -> String) -> String {
        ty.assemble(&ty.parts().iter().map(|(_, ty)| part(self, ty)).collect::<Vec<_>>())
    }

    fn aggregate(&mut self, ty: &Ty) -> String {
        match (ty, self.random.below(4)) {
            (Ty::Array(element, len), 0) => format!("[{}; {len}]", self.expression(element)),
            (Ty::Struct(fields), 0) => {
                let k = self.random.below(fields.len());
                format!("S {{ f{k}: {}, ..{} }}", self.inferred(&fields[k]), self.operand(ty))
            }
            // Fields are evaluated in the order in which they are written.
            (Ty::Struct(fields), 1) => {
                let reversed = fields.iter().enumerate().rev();
                let fields = reversed.map(|(k, ty)| format!("f{k}: {}", self.inferred(ty)));
                format!("S {{ {} }}", fields.collect::<Vec<_>>().join(", "))
            }
            (Ty::Struct(_), _) => self.construct(ty, Self::inferred),
            _ => self.construct(ty, Self::expression),
        }
    }

    fn block_of(&mut self, ty: &Ty) -> String {
        self.scoped(|this| format!("{{ {} {} }}", this.statement(), this.expression(ty)))
    }

    fn part_of_temporary(&mut self, ty: &Ty) -> Option<String> {
        let whole = self.compound_type();
        let (part, _) = self.random.pick(&whole.parts());
        whole.parts().contains(&(part.clone(), ty.clone())).then(|| match &whole {
            Ty::Array(_, len) => format!("{}[{}]", self.operand(&whole), self.index(*len)),
            _ => format!("{}{part}", self.operand(&whole)),
        })
    }
}

/// The host's `usize` is wider than a kernel's, so what may not fit goes through `u32`.
pub fn cast(source: &str, from: &Ty, to: Int) -> String {
    if let Ty::Variants(_) = from {
        return cast(&variants::digest(source), &U32, to);
    }
    let fits = matches!(from, Ty::Bool | Ty::Enum(_) | Ty::Int(Int::U32 | Int::Usize));
    let through = if to == Int::Usize && !fits { " as u32" } else { "" };
    format!("{source}{through} as {}", Ty::Int(to))
}
