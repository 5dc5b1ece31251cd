//! An index as a polynomial in the global id and the parameters. It wraps, as the index does.

use std::collections::BTreeMap;

use crate::{BinaryOp, Builtin, Editor, Module, NodeId, Op, ScalarType};

/// How many operations deep an index is followed, and the most terms that it may have.
const MAX_DEPTH: u32 = 10;
const MAX_TERMS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Id { axis: usize },
    Parameter { argument: usize, word: usize },
    Length(usize),
}

/// Products of symbols, each sorted, with their factors. No factor is zero.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Polynomial(BTreeMap<Vec<Symbol>, u32>);

impl Polynomial {
    pub fn of(module: &Module, index: NodeId) -> Option<Self> {
        Self::within(module, index, MAX_DEPTH)
    }

    fn within(module: &Module, id: NodeId, depth: u32) -> Option<Self> {
        let (id, depth) = (module.origin(id), depth.checked_sub(1)?);
        let ty = module[id].ty.scalar().filter(|it| it.is_integer() && it.sized().bits() == 32)?;
        if let Some(constant) = module.known_integer(id) {
            return Some(Self::term(&[], constant as u32));
        }
        let (of, symbol) = (|id| Self::within(module, id, depth), |it| Self::term(&[it], 1));
        let is_unsigned = ty.sized() == ScalarType::U32;
        let whole = match module[id].op {
            Op::Parameter { argument, word } if is_unsigned => {
                symbol(Symbol::Parameter { argument, word })
            }
            Op::Length(argument) => symbol(Symbol::Length(argument)),
            Op::Element { base, index }
                if module[module.origin(base)].op == Op::Builtin(Builtin::GlobalId) =>
            {
                symbol(Symbol::Id { axis: module.known_integer(index)? as usize })
            }
            Op::Cast(source) => of(source)?,
            Op::Binary(BinaryOp::Add, a, b) => of(a)?.plus(&of(b)?),
            Op::Binary(BinaryOp::Sub, a, b) => {
                of(a)?.plus(&of(b)?.times(&Self::term(&[], u32::MAX)))
            }
            Op::Binary(BinaryOp::Mul, a, b) => of(a)?.times(&of(b)?),
            Op::Binary(BinaryOp::Shl, a, b) => {
                of(a)?.times(&Self::term(&[], 1 << (module.known_integer(b)? & 31)))
            }
            _ => return None,
        };
        (whole.0.len() <= MAX_TERMS).then_some(whole)
    }

    fn term(symbols: &[Symbol], factor: u32) -> Self {
        let mut symbols = symbols.to_vec();
        symbols.sort();
        Self(BTreeMap::from_iter((factor != 0).then_some((symbols, factor))))
    }

    fn plus(mut self, other: &Self) -> Self {
        for (symbols, &factor) in &other.0 {
            let own = self.0.entry(symbols.clone()).or_default();
            *own = own.wrapping_add(factor);
        }
        self.0.retain(|_, factor| *factor != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|own| other.0.iter().map(move |other| (own, other)));
        pairs.fold(Self::default(), |sum, ((a, &x), (b, &y))| {
            sum.plus(&Self::term(&[&a[..], b].concat(), x.wrapping_mul(y)))
        })
    }

    pub fn uses_axis(&self, axis: usize) -> bool {
        self.0.keys().any(|symbols| symbols.contains(&Symbol::Id { axis }))
    }

    /// What it is for the invocation that lies this far from the present one.
    pub fn shifted(&self, by: [i32; 3]) -> Self {
        self.0.iter().fold(Self::default(), |sum, (symbols, &factor)| {
            sum.plus(&symbols.iter().fold(Self::term(&[], factor), |product, &symbol| {
                let moved = if let Symbol::Id { axis } = symbol { by[axis] as u32 } else { 0 };
                product.times(&Self::term(&[symbol], 1).plus(&Self::term(&[], moved)))
            }))
        })
    }

    pub fn write(&self, editor: &mut Editor<'_>, id: [NodeId; 3]) -> NodeId {
        self.0.iter().fold(editor.index(0), |sum, (symbols, &factor)| {
            let product = symbols.iter().fold(editor.index(factor as usize), |product, &symbol| {
                let value = match symbol {
                    Symbol::Id { axis } => id[axis],
                    Symbol::Parameter { argument, word } => {
                        editor.leaf(Op::Parameter { argument, word }, ScalarType::U32.into())
                    }
                    Symbol::Length(argument) => {
                        let len = editor.leaf(Op::Length(argument), ScalarType::Usize.into());
                        editor.cast(len, ScalarType::U32)
                    }
                };
                editor.binary(BinaryOp::Mul, product, value)
            });
            editor.binary(BinaryOp::Add, sum, product)
        })
    }
}
