//! Keeps what the builder makes, since a kernel is specialised for a class of shapes.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use wgweave::builder::Expr;
use wgweave::prelude::*;

use crate::Result;

/// The invocations in most workgroups here, which every device allows.
pub const GROUP: usize = 256;

/// A map for each type that is used as a name.
#[derive(Default)]
pub struct Cache(RwLock<FxHashMap<TypeId, Box<dyn Any + Send + Sync>>>);

/// For all but the kernels of a user's own [`Fused`](crate::Fused), which go when it does.
pub static SHARED: LazyLock<Cache> = LazyLock::new(Cache::default);

impl Cache {
    pub fn get<Name: 'static, K, V>(&self, key: K, make: impl FnOnce(&K) -> Result<V>) -> Result<V>
    where
        K: Hash + Eq + Send + Sync + 'static,
        V: Clone + Send + Sync + 'static,
    {
        let name = TypeId::of::<(Name, K, V)>();
        let find = |map: &(dyn Any + Send + Sync)| {
            map.downcast_ref::<FxHashMap<K, V>>()?.get(&key).cloned()
        };
        if let Some(found) = self.0.read().get(&name).and_then(|map| find(&**map)) {
            return Ok(found);
        }
        let (made, mut maps) = (make(&key)?, self.0.write());
        let map = maps.entry(name).or_insert_with(|| Box::new(FxHashMap::<K, V>::default()));
        let map = map.downcast_mut::<FxHashMap<K, V>>().expect("the name includes both types");
        Ok(map.entry(key).or_insert(made).clone())
    }
}

/// `build(&variant)`, which runs once for each function and variant.
pub fn built<V, F>(build: F, variant: V) -> Result<Kernel>
where
    V: Hash + Eq + Send + Sync + 'static,
    F: FnOnce(&V) -> Result<Kernel> + 'static,
{
    SHARED.get::<F, _, _>(variant, build)
}

/// This invocation's number in its workgroup, and the workgroup's along x.
pub fn ids(b: &KernelBuilder) -> (Expr<usize>, Expr<usize>) {
    let thread = b.bind("thread", b.local_index().cast::<usize>());
    (thread, b.bind("group", b.workgroup_id().x().cast::<usize>()))
}

/// `if condition { then } else { otherwise }`, of values that are both computed.
pub fn choose<T: KernelValue>(
    b: &KernelBuilder,
    condition: Expr<bool>,
    then: Expr<T>,
    otherwise: Expr<T>,
) -> Expr<T> {
    b.if_value(condition, || then, || otherwise)
}
