//! Variables, and their fields, elements and sub-slices.

use super::scope::{Access, Holder, Variable};
use super::text::enclosed;
use super::types::{Ty, USIZE};
use super::{Generator, WIDTH};

#[derive(Clone)]
enum Step {
    Field(String),
    /// Into an array of this length.
    Element(usize),
}

/// A place whose indices are yet to be chosen.
#[derive(Clone)]
pub struct Place {
    pub root: Variable,
    pub ty: Ty,
    steps: Vec<Step>,
}

impl Place {
    fn with_its_parts(self) -> Vec<Self> {
        let steps = match &self.ty {
            Ty::Array(element, len) => vec![(Step::Element(*len), (**element).clone())],
            other => {
                other.parts().into_iter().map(|(field, ty)| (Step::Field(field), ty)).collect()
            }
        };
        let mut places = vec![self.clone()];
        for (step, ty) in steps {
            let steps = [&self.steps[..], &[step]].concat();
            places.extend(Self { root: self.root.clone(), ty, steps }.with_its_parts());
        }
        places
    }
}

impl Generator {
    /// Writes favour what was just read, and reads what was just written, because that is where
    /// the order of evaluation shows. Otherwise they favour new variables, so that few are dead.
    pub fn place(&mut self, access: Access, fits: impl Fn(&Ty) -> bool) -> Option<Place> {
        let whole = |root: Variable| Place { ty: root.ty.clone(), root, steps: vec![] };
        let all = self.visible(access).into_iter().flat_map(|root| whole(root).with_its_parts());
        let places: Vec<_> = all.filter(|place| fits(&place.ty)).collect();
        if places.is_empty() {
            return None;
        }
        let Generator { random, body, .. } = self;
        let (favourite, chosen) = match access {
            Access::Write => (std::mem::take(&mut body.last_read), &mut body.last_written),
            _ => (std::mem::take(&mut body.last_written), &mut body.last_read),
        };
        let favoured: Vec<_> = places.iter().filter(|it| it.root.name == favourite).collect();
        let place = if !favoured.is_empty() && random.one_in(2) {
            random.pick(&favoured)
        } else {
            &places[random.below(places.len()).max(random.below(places.len()))]
        };
        chosen.clone_from(&place.root.name);
        Some(place.clone())
    }

    pub fn spell(&mut self, place: &Place) -> String {
        let name = &place.root.name;
        let mut code = match place.root.holder {
            Holder::Reference if place.steps.is_empty() => format!("*{name}"),
            Holder::Reference if self.random.one_in(6) => format!("(*{name})"),
            Holder::Value | Holder::Reference => name.clone(),
            Holder::Slice => format!("{name}[{} % {name}.len()]", self.operand(&USIZE)),
            Holder::Buffer => format!("{name}[at + {}]", self.index(WIDTH)),
        };
        for step in &place.steps {
            match step {
                Step::Field(field) => code += field,
                // Rust forbids borrowing a slice mutably between two of its indices.
                Step::Element(len) if place.root.holder == Holder::Slice => {
                    code += &format!("[{}]", self.sparing(name, |this| this.index(*len)));
                }
                Step::Element(len) => code += &format!("[{}]", self.index(*len)),
            }
        }
        code
    }

    pub fn index(&mut self, len: usize) -> String {
        if self.body.operations == 0 || self.random.one_in(2) {
            return self.random.below(len).to_string();
        }
        self.body.operations -= 1;
        format!("{} % {len}", self.operand(&USIZE))
    }

    /// A reference to a `ty`. Its variable stays borrowed to the end of the scope.
    pub fn reference(&mut self, ty: &Ty, access: Access) -> Option<String> {
        let place = self.place(access, |it| it == ty)?;
        let code = self.spell(&place);
        self.borrow(&place.root.name, access);
        Some(match code.strip_prefix('*') {
            Some(reference) if self.random.one_in(2) => reference.to_owned(),
            _ => format!("{}{code}", ampersand(access)),
        })
    }

    /// A reference to a slice of `element`s, which is never empty.
    pub fn slice(&mut self, element: &Ty, access: Access) -> Option<String> {
        let mut sequences = self.visible(access);
        sequences
            .retain(|it| matches!(it.holder, Holder::Slice | Holder::Buffer) && it.ty == *element);
        let array = self.place(access, |ty| matches!(ty, Ty::Array(it, _) if **it == *element));
        let sign = ampersand(access);

        if let Some(array) = array.filter(|_| sequences.is_empty() || self.random.one_in(2)) {
            let (code, len) = (enclosed(self.spell(&array)), array.ty.parts().len());
            self.borrow(&array.root.name, access);
            let end = 1 + self.random.below(len);
            return Some(match self.random.below(5) {
                0 => format!("{sign}{code}"),
                1 => format!("{sign}{code}[{}..]", self.index(len)),
                2 => format!("{sign}{code}[..={}]", self.index(len)),
                _ => format!("{sign}{code}[{}..{end}]", self.index(end)),
            });
        }
        let Variable { name, holder, .. } =
            (!sequences.is_empty()).then(|| self.random.pick(&sequences))?;
        self.borrow(&name, access);
        let end = 1 + self.random.below(WIDTH);
        Some(match holder {
            Holder::Buffer => format!("{sign}{name}[at + {}..at + {end}]", self.index(end)),
            _ if self.random.one_in(2) => format!("{sign}{name}[..1]"),
            _ => name,
        })
    }

    pub fn borrow(&mut self, name: &str, access: Access) {
        self.restrict(name, if access == Access::Write { Access::None } else { Access::Read });
    }
}

pub fn ampersand(access: Access) -> &'static str {
    if access == Access::Write { "&mut " } else { "&" }
}
