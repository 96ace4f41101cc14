package signature_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/extlock/extlock"
)

type object = map[string]any

// An authority is a certificate with its key.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue makes a certificate that holds for a year around today. The zero
// authority makes a root.
func (a authority) issue(name string, change func(*x509.Certificate)) authority {
	key := newECDSA()
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: today.AddDate(0, -6, 0), NotAfter: today.AddDate(0, 6, 0),
		KeyUsage: x509.KeyUsageDigitalSignature}
	if change != nil {
		change(cert)
	}
	if a.cert == nil {
		a = authority{cert, key}
	}
	return authority{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, cert, a.cert, key.Public(), a.key)))), key}
}

func (a authority) pem() []byte { return pemOf("CERTIFICATE", a.cert.Raw) }

// A timestamp token also holds the real time, so authorities have to last.
var longAgo, farOff = today.AddDate(-10, 0, 0), today.AddDate(100, 0, 0)

func asCA(c *x509.Certificate) {
	c.NotBefore, c.NotAfter = longAgo, farOff
	c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign
}

func signBytes(key *ecdsa.PrivateKey, data []byte) []byte {
	digest := sha256.Sum256(data)
	return must(ecdsa.SignASN1(rand.Reader, key, digest[:]))
}

// An instance is a private Sigstore: a certificate authority and a log. It
// writes the formats by itself, sharing no code with the package under test.
type instance struct {
	ca    authority
	log   *ecdsa.PrivateKey
	logID []byte
	root  []byte
}

func newInstance() instance {
	in := instance{ca: authority{}.issue("test instance", asCA), log: newECDSA()}
	der := must(x509.MarshalPKIXPublicKey(in.log.Public()))
	id := sha256.Sum256(der)
	in.logID = id[:]
	since := object{"start": "2020-01-01T00:00:00Z"}
	in.root = must(json.Marshal(object{
		"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
		"certificateAuthorities": []object{{"uri": "https://ca.example.com", "validFor": since,
			"certChain": object{"certificates": []object{{"rawBytes": in.ca.cert.Raw}}}}},
		"tlogs": []object{{"baseUrl": "https://log.example.com", "hashAlgorithm": "SHA2_256", "logId": object{"keyId": in.logID},
			"publicKey": object{"rawBytes": der, "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": since}}},
	}))
	return in
}

// stamping returns a root with a timestamp authority in place of the log, as
// GitHub's own instance has, and a function that stamps a signature.
func (in instance) stamping() (root []byte, stamp func(sig []byte, at time.Time) []byte) {
	tsa := in.ca.issue("test clock", func(c *x509.Certificate) {
		usage := must(asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}}))
		c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}}
		c.NotBefore, c.NotAfter = longAgo, farOff
	})
	root = set(set(in.root, "tlogs", nil), "timestampAuthorities", []object{{"validFor": object{"start": longAgo},
		"certChain": object{"certificates": []object{{"rawBytes": tsa.cert.Raw}, {"rawBytes": in.ca.cert.Raw}}}}})
	return root, func(sig []byte, at time.Time) []byte {
		digest := sha256.Sum256(sig)
		ts := timestamp.Timestamp{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Time: at, Policy: asn1.ObjectIdentifier{2, 999}}
		return must(ts.CreateResponseWithOpts(tsa.cert, tsa.key, crypto.SHA256))
	}
}

// The last arcs of Fulcio's extensions.
const (
	oldRepository    = 5
	issuerV2         = 8
	sourceRepository = 12
	buildConfig      = 18
)

// certify issues a certificate that holds for ten minutes from today.
func (in instance) certify(identity string, extensions map[int]string) authority {
	return in.ca.issue("", func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = today, today.Add(10*time.Minute)
		c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning}
		if u := must(url.Parse(identity)); u.Host != "" {
			c.URIs = []*url.URL{u}
		} else {
			c.EmailAddresses = []string{identity}
		}
		add := func(arc int, value string) {
			raw := []byte(value)
			if arc >= issuerV2 {
				raw = must(asn1.MarshalWithParams(value, "utf8"))
			}
			c.ExtraExtensions = append(c.ExtraExtensions, pkix.Extension{
				Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, arc}, Value: raw,
			})
		}
		add(issuerV2, actions)
		for arc, value := range extensions {
			add(arc, value)
		}
	})
}

// record logs an entry, and returns it as cosign's annotation holds it.
func (in instance) record(kind string, spec object, at time.Time) (payload object, promise []byte) {
	body := must(json.Marshal(object{"apiVersion": "0.0.1", "kind": kind, "spec": spec}))
	payload = object{"body": body, "integratedTime": at.Unix(), "logIndex": 7, "logID": hex.EncodeToString(in.logID)}
	return payload, signBytes(in.log, must(json.Marshal(payload)))
}

func hashOf(data []byte) object {
	return object{"algorithm": "sha256", "value": digestsOf(data)["sha256"]}
}

func hashedRecord(leaf authority, data, sig []byte) object {
	return object{"data": object{"hash": hashOf(data)}, "signature": object{"content": sig, "publicKey": object{"content": leaf.pem()}}}
}

func (in instance) bundle(leaf authority, kind string, spec object, at time.Time, field string, content object) []byte {
	payload, promise := in.record(kind, spec, at)
	return must(json.Marshal(object{
		"mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1", field: content,
		"verificationMaterial": object{
			"x509CertificateChain": object{"certificates": []object{{"rawBytes": leaf.cert.Raw}}},
			"tlogEntries": []object{{"logIndex": 7, "logId": object{"keyId": in.logID},
				"kindVersion":    object{"kind": kind, "version": "0.0.1"},
				"integratedTime": at.Unix(), "inclusionPromise": object{"signedEntryTimestamp": promise},
				"canonicalizedBody": payload["body"]}},
		},
	}))
}

func (in instance) signFile(leaf authority, data []byte, at time.Time) []byte {
	sig, digest := signBytes(leaf.key, data), sha256.Sum256(data)
	return in.bundle(leaf, "hashedrekord", hashedRecord(leaf, data, sig), at,
		"messageSignature", object{"messageDigest": object{"algorithm": "SHA2_256", "digest": digest[:]}, "signature": sig})
}

func envelope(key *ecdsa.PrivateKey, statement []byte) (content object, sig []byte) {
	sig = signBytes(key, fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(statement), statement))
	return object{"payloadType": "application/vnd.in-toto+json", "payload": statement, "signatures": []object{{"sig": sig}}}, sig
}

func (in instance) attest(leaf authority, statement []byte) []byte {
	content, sig := envelope(leaf.key, statement)
	spec := object{"envelopeHash": hashOf(must(json.Marshal(content))), "payloadHash": hashOf(statement),
		"signatures": []object{{"signature": sig, "verifier": leaf.pem()}}}
	return in.bundle(leaf, "dsse", spec, today, "dsseEnvelope", content)
}

func statementOf(predicateType string, subjects ...object) []byte {
	return must(json.Marshal(object{
		"_type": "https://in-toto.io/Statement/v1", "subject": subjects, "predicateType": predicateType, "predicate": object{},
	}))
}

func (in instance) signImage(leaf authority, reference string, manifest []byte) extlock.Attestation {
	layer := fmt.Appendf(nil, `{"critical":{"identity":{"docker-reference":%q},"image":{"docker-manifest-digest":"sha256:%x"},`+
		`"type":"cosign container image signature"},"optional":null}`,
		reference, sha256.Sum256(manifest))
	sig := signBytes(leaf.key, layer)
	payload, promise := in.record("hashedrekord", hashedRecord(leaf, layer, sig), today)
	return extlock.Attestation{Format: extlock.CosignLegacy, Data: layer, Subject: reference,
		Digests: digestsOf(manifest), Annotations: map[string]string{
			"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(sig),
			"dev.sigstore.cosign/certificate":    string(leaf.pem()),
			"dev.sigstore.cosign/chain":          string(in.ca.pem()),
			"dev.sigstore.cosign/bundle":         string(must(json.Marshal(object{"SignedEntryTimestamp": promise, "Payload": payload}))),
		}}
}
