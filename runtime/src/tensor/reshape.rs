//! The same elements in another shape, as tensors of the same memory.

use super::Tensor;
use crate::{Error, Result, Shape};

impl<T> Tensor<T> {
    /// Another owner of the same memory, in the same shape: a write to one shows in the other. It
    /// copies nothing, and the memory lasts until both are dropped.
    ///
    /// A tensor is not `Clone`, since a clone is expected to be independent. For that, use
    /// [`copy_to`](Self::copy_to).
    ///
    /// ```
    /// # let device = wgweave::Device::auto()?;
    /// let mut embedding = device.tensor(&[1, 2])?;
    /// let head = embedding.share();
    /// embedding.write(&[3, 4])?;
    /// assert_eq!(head.to_vec()?, [3, 4]);
    /// # Ok::<(), wgweave::Error>(())
    /// ```
    pub fn share(&self) -> Self {
        self.with_shape(self.shape.clone())
    }

    /// The same elements in another shape, as a tensor of the same memory. One size may be
    /// [`Shape::INFER`].
    ///
    /// ```
    /// # let device = wgweave::Device::auto()?;
    /// use wgweave::Shape;
    ///
    /// assert_eq!(device.zeros::<f32>(12)?.reshape([Shape::INFER, 4])?.shape(), [3, 4]);
    /// # Ok::<(), wgweave::Error>(())
    /// ```
    pub fn reshape(&self, shape: impl Into<Shape>) -> Result<Self> {
        Ok(self.with_shape(shape.into().fitted(self.len())?))
    }

    /// A tensor of the same memory, whose axis `axis` is new and has a size of 1. A negative one
    /// counts from the end, so −1 adds a last axis.
    pub fn unsqueeze(&self, axis: isize) -> Result<Self> {
        let mut sizes = self.shape().to_vec();
        sizes.insert(self.axis(axis, sizes.len() + 1)?, 1);
        Ok(self.with_shape(sizes.into()))
    }

    /// A tensor of the same memory without this axis, if its size is 1. As in PyTorch, an axis of
    /// another size stays.
    pub fn squeeze(&self, axis: isize) -> Result<Self> {
        let mut sizes = self.shape().to_vec();
        let axis = self.axis(axis, sizes.len().max(1))?;
        if sizes.get(axis) == Some(&1) {
            sizes.remove(axis);
        }
        Ok(self.with_shape(sizes.into()))
    }

    fn with_shape(&self, shape: Shape) -> Self {
        self.alias(self.region.clone(), shape)
    }

    /// One of so many `choices`, counted from the first.
    fn axis(&self, axis: isize, choices: usize) -> Result<usize> {
        let count = choices as isize;
        match (-count..count).contains(&axis) {
            true => Ok(axis.rem_euclid(count) as usize),
            false => Err(Error::Axis { shape: self.shape.clone(), axis, choices }),
        }
    }
}

impl Shape {
    /// This shape, with any size inferred, if it then holds `len` elements.
    fn fitted(self, len: usize) -> Result<Self> {
        let Some(axis) = self.sizes().iter().position(|&size| size == Self::INFER) else {
            return self.check_holds(len).map(|()| self);
        };
        let mut sizes = self.sizes().to_vec();
        sizes[axis] = 1;
        let known = Self::from(&sizes[..]).element_count();
        let rule = if sizes.contains(&Self::INFER) {
            "give every size but one"
        } else if known == 0 {
            "beside a size of 0, any size would do, so give it"
        } else if !(len as u128).is_multiple_of(known) {
            "the other sizes must multiply to a divisor of that"
        } else {
            sizes[axis] = (len as u128 / known) as usize;
            return Ok(sizes.into());
        };
        Err(Error::NotInferable { shape: self, len, rule })
    }
}
