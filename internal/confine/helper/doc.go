// Package helper starts this program again, in a role, and talks to it.
//
// Go cannot move a running process into a user namespace, or run code between
// fork and exec. A helper is born in the namespaces, sets them up, and then
// starts the confined program. The package that owns a role takes the process
// over from its init function, so that the helper does not pay for the start-up
// of the rest of extlock, and so that any program that imports extlock can be one.
//
// Helpers exist only on Linux.
package helper
