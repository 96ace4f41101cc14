package egress

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/extlock/extlock/internal/syntax/grant"
)

// A Resolver answers a program's DNS queries from a gate.
type Resolver struct {
	*Gate
	// Prepare is called with a name's addresses before the program learns them. It may be nil.
	Prepare func(name string, addrs []netip.Addr)
}

// ServePackets answers queries over UDP until conn is closed.
func (r Resolver) ServePackets(conn net.PacketConn) {
	const atOnce = 64
	turns := make(chan struct{}, atOnce)
	for {
		query := make([]byte, 1500)
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		turns <- struct{}{}
		go func() {
			defer func() { <-turns }()
			_, _ = conn.WriteTo(r.answer(query[:n]), from) // the program asks again
		}()
	}
}

// ServeStream answers the queries of one TCP connection, and closes it.
func (r Resolver) ServeStream(conn net.Conn) {
	defer conn.Close()
	for size := uint16(0); binary.Read(conn, binary.BigEndian, &size) == nil; {
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply := r.answer(query)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

// answer knows addresses alone. A query of any other type gets an empty answer, and never leaves.
func (r Resolver) answer(query []byte) []byte {
	const seconds, mostRecords = 30, 8 // that many fit the smallest packet
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply.Questions = []dnsmessage.Question{question}
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	var addrs []netip.Addr
	if question.Type == dnsmessage.TypeA || question.Type == dnsmessage.TypeAAAA {
		if grant.IsName(name) {
			addrs = r.Resolve(name)
		}
		if addrs == nil {
			reply.RCode = dnsmessage.RCodeNameError
		} else if r.Prepare != nil {
			r.Prepare(name, addrs)
		}
	}
	record := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: seconds}
	for _, addr := range addrs {
		switch {
		case len(reply.Answers) == mostRecords:
		case addr.Is4() && question.Type == dnsmessage.TypeA:
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: record, Body: &dnsmessage.AResource{A: addr.As4()}})
		case addr.Is6() && question.Type == dnsmessage.TypeAAAA:
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: record, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
		}
	}
	packed, _ := reply.Pack() // its name has just been parsed
	return packed
}
