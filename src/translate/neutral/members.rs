//! Structs of the members that a reader wants of a JSON object.

/// Declares a struct whose fields are members of an object, each under its own name or `= "key"`.
macro_rules! members {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident $(= $key:literal)?),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        struct $name<'a> {
            $($field: $crate::wire::Json<'a>),*
        }

        impl<'a> $name<'a> {
            /// Reads each object of the `list` under `field`.
            fn list(
                field: &str,
                list: $crate::wire::Json<'a>,
            ) -> Result<Vec<Self>, $crate::translate::Untranslatable> {
                let keys = [$([$($key,)? stringify!($field)][0]),*];
                let objects = $crate::translate::neutral::objects(field, list, keys)?;
                Ok(objects.into_iter().map(|[$($field),*]| Self { $($field),* }).collect())
            }
        }
    };
}
pub(in crate::translate) use members;
