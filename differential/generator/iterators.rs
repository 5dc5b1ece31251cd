//! Chains of iterators, whose closures show in which order they ran.

use super::closures::Captures;
use super::scope::{Access, Holder};
use super::text::enclosed;
use super::types::{Int, Ty, U32, USIZE};
use super::{Generator, WIDTH};

/// The most items of any chain.
pub const MOST_ITEMS: usize = 2 * WIDTH;

pub struct Chain {
    pub code: String,
    pub item: Ty,
    knows_length: bool,
    is_reversible: bool,
    /// None of its closures changes anything.
    is_pure: bool,
    /// It may have more than `WIDTH` items.
    is_long: bool,
}

impl Generator {
    /// What it borrows stays so to the end of the scope.
    pub fn chain(&mut self) -> Chain {
        let mut chain = self.source();
        for _ in 0..self.random.below(4) {
            self.adapt(&mut chain);
        }
        chain
    }

    fn source(&mut self) -> Chain {
        let mut knows_length = true;
        let (code, item) = match self.compound_type() {
            Ty::Array(element, _) if self.random.one_in(3) => self.elements(&element),
            ref array @ Ty::Array(ref element, _) if self.random.one_in(2) => {
                Some((format!("{}.into_iter()", enclosed(self.leaf(array))), (**element).clone()))
            }
            _ if self.random.one_in(3) => self.elements(&U32),
            _ => None,
        }
        .unwrap_or_else(|| {
            let int = self.integer_type();
            let (start, end) = (self.operand(&Ty::Int(int)), self.operand(&Ty::Int(int)));
            let dots = self.word(".. .. ..=");
            knows_length = dots == ".." && int.bits() <= 32;
            (format!("({start} & 1{dots}{end} & 7)"), Ty::Int(int))
        });
        Chain { code, item, knows_length, is_reversible: true, is_pure: true, is_long: false }
    }

    fn elements(&mut self, element: &Ty) -> Option<(String, Ty)> {
        let (slice, size) = (self.slice(element, Access::Read)?, 1 + self.random.below(3));
        let code = match self.random.below(4) {
            0 => format!(
                "{}({size}).map(|part| part[part.len() - 1])",
                self.word("chunks chunks_exact windows")
            ),
            _ => format!("iter().{}()", self.word("copied cloned")),
        };
        Some((format!("({slice}).{code}"), element.clone()))
    }

    /// A closure that takes an item, after `before`, which is empty, `&`, or other parameters.
    fn on_item(&mut self, chain: &mut Chain, before: &str, result: &Ty) -> String {
        let (captures, item) = (self.captures(), chain.item.clone());
        chain.is_pure &= captures == Captures::Reading;
        let parameter = |this: &mut Self| match before {
            "&" => format!("&{}", this.bind(&item, Access::Read)),
            _ => format!("{before}{}", this.irrefutable(&item)),
        };
        self.closure(captures, MOST_ITEMS, parameter, result)
    }

    fn adapt(&mut self, chain: &mut Chain) {
        let call = match self.random.below(14) {
            0..3 => {
                let item = self.any_type();
                return self.map_to(chain, &item);
            }
            3 | 4 => {
                chain.knows_length = false;
                format!("filter({})", self.on_item(chain, "&", &Ty::Bool))
            }
            5 => {
                (chain.knows_length, chain.is_reversible) = (false, false);
                format!("{}_while({})", self.word("take skip"), self.on_item(chain, "&", &Ty::Bool))
            }
            6..9 => {
                // Kernels refuse to reverse what leaves out items of a closure with effects.
                chain.is_reversible &= chain.knows_length && chain.is_pure;
                let count = self.operand(&USIZE);
                match self.random.below(3) {
                    0 => format!("skip({count} % 3)"),
                    1 => format!("take({count} % 6)"),
                    _ => format!("step_by({count} % 3 + 1)"),
                }
            }
            9 if chain.item.scalars("").len() < 5 => {
                chain.is_reversible &= chain.knows_length;
                chain.item = Ty::Tuple(vec![USIZE, chain.item.clone()]);
                "enumerate()".to_owned()
            }
            // Rust leaves open whether `zip` computes an item that has no partner.
            10 if chain.is_pure && chain.item.scalars("").len() < 5 => {
                let other = self.source();
                chain.knows_length &= other.knows_length;
                chain.is_reversible &= chain.knows_length;
                chain.item = Ty::Tuple(vec![chain.item.clone(), other.item]);
                format!("zip({})", other.code)
            }
            11 if !chain.is_long => {
                (chain.knows_length, chain.is_long) = (false, true);
                let [a, b] = [(); 2].map(|()| self.leaf(&chain.item));
                match self.random.below(2) {
                    0 => format!("chain([{a}, {b}])"),
                    _ => {
                        let other = self.literal(&chain.item, true);
                        format!("flat_map(|item| [item, {other}])")
                    }
                }
            }
            _ if chain.is_reversible => "rev()".to_owned(),
            _ => return,
        };
        chain.code += &format!(".{call}");
    }

    fn map_to(&mut self, chain: &mut Chain, item: &Ty) {
        let closure = self.on_item(chain, "", item);
        chain.code += &format!(".map({closure})");
        chain.item = item.clone();
    }

    /// A chain with a consumer that gives a `ty`.
    pub fn consumed(&mut self, ty: &Ty) -> Option<String> {
        self.afford(MOST_ITEMS).then_some(())?;
        Some(self.scoped(|this| {
            let chain = &mut this.chain();
            let call = match (ty, this.random.below(6)) {
                (Ty::Bool, 0..=3) => {
                    format!("{}({})", this.word("any all"), this.on_item(chain, "", ty))
                }
                (&USIZE, 0 | 1) => "count()".to_owned(),
                (&USIZE, 2) => {
                    format!("position({}).unwrap_or(99)", this.on_item(chain, "", &Ty::Bool))
                }
                (Ty::Int(int), 0 | 1) if *int != Int::Usize => {
                    this.map_to(chain, ty);
                    format!("{}::<{ty}>()", this.word("sum sum product"))
                }
                (_, 5) => {
                    let (start, total) = (this.expression(ty), this.name("v"));
                    this.declare(&total, ty, Holder::Value, Access::Read);
                    format!("fold({start}, {})", this.on_item(chain, &format!("{total}, "), ty))
                }
                _ => {
                    if chain.item != *ty {
                        this.map_to(chain, ty);
                    }
                    let search = this.search(chain);
                    format!("{search}.unwrap_or({})", this.literal(ty, false))
                }
            };
            format!("{}.{call}", chain.code)
        }))
    }

    /// A consumer that may give one of the items.
    fn search(&mut self, chain: &mut Chain) -> String {
        match self.random.below(6) {
            0 | 1 if matches!(chain.item, Ty::Int(_)) => format!("{}()", self.word("min max")),
            0 => format!("{}_by_key({})", self.word("min max"), self.on_item(chain, "&", &U32)),
            1 | 2 => format!("{}()", self.word("last next")),
            3 => format!("nth({})", self.random.below(3)),
            _ => format!("find({})", self.on_item(chain, "&", &Ty::Bool)),
        }
    }
}
