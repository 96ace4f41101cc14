package testserver

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
)

// SigstoreIssuer vouches for everyone at a [Sigstore].
const SigstoreIssuer = "https://id.example.com"

// Sigstore starts a private instance, with which the real cosign signs keyless: a certificate authority that
// believes any [SigstoreToken], and a clock. It returns cosign's signing configuration, and the trusted root.
func Sigstore(tb testing.TB) (signingConfig, trustedRoot string) {
	tb.Helper()
	caKey, clockKey := newKey(), newKey()
	issue := func(cert, parent *x509.Certificate, key any) *x509.Certificate {
		cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, cert, parent, key, caKey)
		must(err)
		cert, err = x509.ParseCertificate(der)
		must(err)
		return cert
	}
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	ca = issue(ca, ca, caKey.Public())
	stamping, _ := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	clock := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "clock"}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: stamping}},
	}, ca, clockKey.Public())

	mux := http.NewServeMux()
	mux.HandleFunc("/api/v2/signingCert", func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			PublicKeyRequest struct{ PublicKey struct{ Content string } }
		}
		var claims struct{ Email string }
		must(json.NewDecoder(r.Body).Decode(&asked))
		payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(r.Header.Get("Authorization"), ".")[1])
		must(json.Unmarshal(payload, &claims))
		block, _ := pem.Decode([]byte(asked.PublicKeyRequest.PublicKey.Content))
		key, err := x509.ParsePKIXPublicKey(block.Bytes)
		must(err)
		issuer, _ := asn1.MarshalWithParams(SigstoreIssuer, "utf8")
		leaf := issue(&x509.Certificate{
			EmailAddresses: []string{claims.Email}, KeyUsage: x509.KeyUsageDigitalSignature,
			ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
			ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 8}, Value: issuer}},
		}, ca, key)
		chain := []string{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}))}
		reply(w, Object{"signedCertificateEmbeddedSct": Object{"chain": Object{"certificates": chain}}})
	})
	mux.HandleFunc("/api/v1/timestamp", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked, err := timestamp.ParseRequest(body)
		must(err)
		stamp := timestamp.Timestamp{
			HashAlgorithm: asked.HashAlgorithm, HashedMessage: asked.HashedMessage, Time: time.Now(), Policy: asn1.ObjectIdentifier{2, 999},
		}
		answer, err := stamp.CreateResponseWithOpts(clock, clockKey, crypto.SHA256)
		must(err)
		send(w, "application/timestamp-reply", answer)
	})
	address, since := Serve(tb, mux).URL, Object{"start": "2020-01-01T00:00:00Z"}
	service := func(path string) []Object {
		return []Object{{"url": address + path, "majorApiVersion": 1, "validFor": since, "operator": "tests"}}
	}
	authority := func(chain ...Object) []Object {
		return []Object{{"uri": address, "validFor": since, "certChain": Object{"certificates": chain}}}
	}
	return JSON(Object{
			"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
			"caUrls":    service(""), "oidcUrls": service("/oidc"),
			"tsaUrls": service("/api/v1/timestamp"), "tsaConfig": Object{"selector": "ANY"},
		}), JSON(Object{
			"mediaType":              "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
			"certificateAuthorities": authority(Object{"rawBytes": ca.Raw}),
			"timestampAuthorities":   authority(Object{"rawBytes": clock.Raw}, Object{"rawBytes": ca.Raw}),
		})
}

func newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	return key
}

// SigstoreToken returns an identity token for an email address, which only a [Sigstore] takes.
func SigstoreToken(email string) string {
	part := func(v any) string { return base64.RawURLEncoding.EncodeToString([]byte(JSON(v))) }
	claims := Object{"iss": SigstoreIssuer, "sub": email, "email": email, "email_verified": true, "exp": time.Now().Add(time.Hour).Unix()}
	return part(Object{"alg": "ES256"}) + "." + part(claims) + "." + part("unsigned")
}
