// Package extlock is the vocabulary that the other packages share.
//
// Data flows one way. A reference resolves to a [Pin] and its files (package
// registry). The files give a fingerprint (package lockfile), [Finding] and
// [Capability] values (package scanner) and a [Signature] (package
// verify/signature). Together they are the evidence from which package verify
// decides a [Verdict].
//
// Package project does all of that in one call, with the policy, lock and trust
// of a real project. An installer should start there.
//
// # Compatibility
//
// A program written against a release keeps working with every later one.
// Structs gain fields and string types gain values, so use keyed literals and
// give every switch a default. The text forms of [Key], [Package] and [Tool]
// are part of the lock's format, and rule IDs and JSON field names stay as they
// are. The wording of messages and errors, and what the scanner finds, do not.
package extlock
