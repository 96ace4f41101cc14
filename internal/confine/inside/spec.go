// Package inside is the helper that confines a server, on Linux. Package sandbox
// starts it, tells it what to build, and supervises from outside.
//
// With namespaces, the helper builds an empty root and a network that ends on
// loopback, starts the server, and stays as process 1. Without them, it confines
// itself with Landlock and becomes the server. Either way a seccomp filter
// refuses some calls, and hands others to the supervisor.
//
// The package imports little, since every import delays the server's start.
package inside

// A Spec says what to build. It is the first message to the helper.
type Spec struct {
	Namespaces bool
	// Places are in order of path, so a folder comes before what it holds.
	Places []Place
	// Networked is set if the server has any grant of the network.
	Networked bool
	Env       []string
	Dir       string
}

// A Kind is what a server finds at a path.
type Kind int

// The kinds. Landlock knows no Scratch, Hidden, Link or Text.
const (
	ReadOnly Kind = iota
	// Brokered is read-only to the kernel, since the supervisor writes there for the server. Without a supervisor it is writable.
	Brokered
	// Kept is a place in a brokered one that has to stay read-only even so.
	Kept
	Writable // Source, or else what is there
	Device
	Socket
	Listed  // a folder whose names can be read. With namespaces it is just there, and holds only what else is given
	Scratch // a new, empty folder
	Hidden
	Link // to Source
	Text // a file that holds Source, in place of the one that is there
)

// A Place is one thing that a server can reach.
type Place struct {
	Kind   Kind
	Path   string
	Source string `json:",omitempty"`
	// Split is set if it holds something that is hidden. Landlock cannot leave that out, so the supervisor reads there.
	Split bool `json:",omitempty"`
}

// A Request is any later message to the helper.
type Request struct {
	Start bool
	// Otherwise it asks for a socket in the server's network.
	Family, Type int
}

// A Reply answers a message. The first comes with the seccomp listener, if there is one, and that to Start with a pidfd.
type Reply struct {
	Error string
	// Refused is set if the system does not allow this level.
	Refused bool
	// WantsKept asks for the further places of the kind Kept, since there will be no supervisor.
	WantsKept bool
	Landlock  int // the version of its interface, or 0
}
