//! The passes that only backward kernels have. They are reached through pointers that reverse mode
//! sets, so the linker leaves them out of a program that has no gradients.

use std::sync::OnceLock;

use super::{Options, drop_guards, sums};
use crate::Module;

type Run = fn(&mut Module, &Options) -> bool;

macro_rules! passes {
    ($($name:ident = $run:path;)*) => {
        struct Passes {
            $($name: Run),*
        }

        static PASSES: OnceLock<Passes> = OnceLock::new();

        /// Gives a module that reverse mode has written these passes.
        pub(crate) fn mark_backward(module: &mut Module) {
            PASSES.get_or_init(|| Passes { $($name: $run),* });
            module.is_backward = true;
        }

        $(pub fn $name(module: &mut Module, options: &Options) -> bool {
            module.is_backward && PASSES.get().is_some_and(|it| (it.$name)(module, options))
        })*
    };
}

passes! {
    gather_adds = sums::gather::gather_adds;
    drop_guards = drop_guards::drop_guards;
    sum_by_workgroup = sums::workgroup::sum_by_workgroup;
    sum_by_subgroup = sums::subgroup::sum_by_subgroup;
    add_by_exchange = sums::exchange::add_by_exchange;
}
