// Package placeholder makes the folders and files that a read-only mount needs
// to stand on, and takes them away again.
//
// Each has a record in a ledger folder, which is written first. Every process
// that relies on a placeholder holds a shared lock on its record, and the last
// one to let go removes it, unless it has been put to use.
package placeholder
