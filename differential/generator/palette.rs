//! The few types that one program is mostly made of. With few, its values often meet.

use super::Generator;
use super::random::Random;
use super::types::Int::{I8, I16, I32, I64, U8, U16, U32, U64, Usize};
use super::types::{Int, Ty};

const INTEGERS: [Int; 12] = [I8, U8, I16, U16, I32, I32, I32, U32, Usize, I64, I64, U64];

pub struct Palette {
    pub scalars: Vec<Ty>,
    pub compounds: Vec<Ty>,
    pub is_wide: bool,
}

fn integer(random: &mut Random, choices: &[Int], is_wide: bool) -> Int {
    match random.pick(choices) {
        I64 if !is_wide => I32,
        U64 if !is_wide => U32,
        int => int,
    }
}

impl Palette {
    pub fn new(random: &mut Random, is_wide: bool) -> Self {
        let third = match random.below(15) {
            3 if is_wide => Ty::F64,
            0..4 => Ty::F32,
            4..6 => Ty::Bool,
            6..8 => Ty::Enum(2 + random.below(3)),
            8..11 => Ty::Variants([(); 3].map(|()| integer(random, &INTEGERS, is_wide))),
            _ => Ty::Int(integer(random, &[U8, I32, Usize, U64], is_wide)),
        };
        let scalars = vec![Ty::Int(U32), Ty::Int(integer(random, &INTEGERS, is_wide)), third];
        let mut palette = Self { scalars, compounds: vec![], is_wide };
        while palette.compounds.len() < 2 {
            let ty = palette.compound(random);
            if ty.scalars("").len() <= 6 {
                palette.compounds.push(ty);
            }
        }
        palette
    }

    fn compound(&self, random: &mut Random) -> Ty {
        let (kind, len) = (random.below(7), 2 + random.below(3));
        let mut part = || match self.compounds.first() {
            Some(inner) if random.one_in(2) => inner.clone(),
            _ => random.pick(&self.scalars),
        };
        match kind {
            0..2 if self.structure().is_none() => {
                Ty::Struct((0..len.min(3)).map(|_| part()).collect())
            }
            2 => Ty::Tuple((0..len.min(3)).map(|_| part()).collect()),
            3 => Ty::Vector(if len == 3 { I32 } else { U32 }, len),
            _ => Ty::Array(Box::new(part()), len),
        }
    }

    pub fn structure(&self) -> Option<Ty> {
        self.compounds.iter().find(|ty| matches!(ty, Ty::Struct(_))).cloned()
    }
}

impl Generator {
    pub fn any_type(&mut self) -> Ty {
        if self.random.one_in(3) { self.compound_type() } else { self.scalar_type() }
    }

    pub fn scalar_type(&mut self) -> Ty {
        self.random.pick(&self.palette.scalars)
    }

    pub fn compound_type(&mut self) -> Ty {
        self.random.pick(&self.palette.compounds)
    }

    /// Now and then one from outside the palette, so that every pair of types meets in a cast.
    pub fn integer_type(&mut self) -> Int {
        match self.scalar_type() {
            Ty::Int(int) if !self.random.one_in(8) => int,
            _ => integer(&mut self.random, &INTEGERS, self.palette.is_wide),
        }
    }
}
