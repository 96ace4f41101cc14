// Package mount is Linux's mount API, as a helper uses it in its own namespace.
// A mount is made apart from the tree, given its attributes, and only then
// attached, so it is never seen half set up. This needs Linux 5.12.
package mount
