//! The program's enum with fields: `enum D { A, B(b), C { x, y } }`.

use super::Generator;
use super::scope::Access;
use super::types::{Int, Ty};

pub fn declaration(fields: [Int; 3]) -> String {
    let [b, x, y] = fields.map(Ty::Int);
    format!(
        "#[derive(Clone, Copy, PartialEq, PartialOrd, KernelValue)]\nenum D {{ A, B({b}), C {{ x: {x}, y: {y} }} }}"
    )
}

/// A `u32` that depends on the variant and on its fields.
pub fn digest(value: &str) -> String {
    format!(
        "(match {value} {{ D::A => 5, D::B(b) => b as u32 * 3, D::C {{ x, y }} => x as u32 + y as u32 * 7 }})"
    )
}

impl Generator {
    /// A value or a pattern of the variant with this number.
    pub fn variant(
        &mut self,
        number: usize,
        fields: [Int; 3],
        mut field: impl FnMut(&mut Self, &Ty) -> String,
    ) -> String {
        let [b, x, y] = &fields.map(Ty::Int);
        match number {
            0 => "D::A".to_owned(),
            1 => format!("D::B({})", field(self, b)),
            _ if self.random.one_in(2) => {
                format!("(D::C {{ x: {}, y: {} }})", field(self, x), field(self, y))
            }
            _ => format!("(D::C {{ y: {}, x: {} }})", field(self, y), field(self, x)),
        }
    }

    pub fn any_variant(
        &mut self,
        fields: [Int; 3],
        field: impl FnMut(&mut Self, &Ty) -> String,
    ) -> String {
        let number = self.random.below(4);
        self.variant(number, fields, field)
    }

    /// A statement that changes a field in place, if the value has it.
    pub fn change_field(&mut self) -> Option<String> {
        let place = self.place(Access::Write, |ty| matches!(ty, Ty::Variants(_)))?;
        let Ty::Variants([b, _, y]) = place.ty else { return None };
        let (target, name) = (self.spell(&place), self.name("r"));
        let (pattern, int) = self
            .random
            .pick(&[(format!("D::B({name})"), b), (format!("D::C {{ y: {name}, .. }}"), y)]);
        let (op, value) = self.scoped(|this| {
            this.borrow(&place.root.name, Access::Write);
            this.integer_operation(int)
        });
        Some(format!("if let {pattern} = &mut {target} {{ *{name} {op}= {value}; }}"))
    }
}
