package signature

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	_ "crypto/sha512" // registers SHA-384 and SHA-512
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/extlock/extlock/internal/syntax/text"
)

// KeyID returns the name of a PEM public key, as [extlock.Signer.Key] spells it.
func KeyID(pem []byte) (string, error) {
	key, err := parsePublicKey(pem)
	return key.id(), err
}

// RootIDs returns the names of the certificates in a PEM file, as
// [extlock.Signer.Root] spells them.
func RootIDs(pem []byte) ([]string, error) {
	certs, err := parseCertificates(pem)
	var ids []string
	for _, cert := range certs {
		ids = append(ids, idOf(cert.Raw))
	}
	return ids, err
}

func idOf(der []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(der)) }

type publicKey struct {
	key crypto.PublicKey
	der []byte
}

func (k publicKey) id() string {
	if k.der == nil {
		return ""
	}
	return idOf(k.der)
}

func (k publicKey) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.der})
}

func newPublicKey(key crypto.PublicKey) (publicKey, error) {
	switch k := key.(type) {
	case ed25519.PublicKey:
	case *ecdsa.PublicKey:
		if k.Params().BitSize < 256 {
			return publicKey{}, errors.New("an ECDSA key must be on P-256, P-384 or P-521")
		}
	case *rsa.PublicKey:
		if k.N.BitLen() < 2048 {
			return publicKey{}, errors.New("an RSA key must have at least 2048 bits")
		}
	default:
		return publicKey{}, errors.New("the key is not an ECDSA, RSA or Ed25519 key")
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return publicKey{key, der}, err
}

func pemBlocks(data []byte) []*pem.Block {
	var blocks []*pem.Block
	for block, rest := pem.Decode(text.Decode(data)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

func parsePublicKey(data []byte) (publicKey, error) {
	blocks := pemBlocks(data)
	switch {
	case len(blocks) == 0:
		return sshPublicKey(data)
	case len(blocks) > 1:
		return publicKey{}, fmt.Errorf("holds %d PEM blocks, and a key file must hold one", len(blocks))
	case blocks[0].Type != "PUBLIC KEY":
		return publicKey{}, fmt.Errorf("holds a PEM %s, not a PUBLIC KEY", blocks[0].Type)
	}
	key, err := x509.ParsePKIXPublicKey(blocks[0].Bytes)
	if err != nil {
		return publicKey{}, fmt.Errorf("not a public key: %w", err)
	}
	return newPublicKey(key)
}

// certificatesIn returns the certificates among blocks, which may be none.
func certificatesIn(blocks []*pem.Block) ([]*x509.Certificate, error) {
	var certs []*x509.Certificate
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(certs)+1, err)
		}
		certs = append(certs, cert)
	}
	return certs, nil
}

func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	certs, err := certificatesIn(pemBlocks(data))
	if err == nil && len(certs) == 0 {
		err = errors.New("not a PEM certificate: it has no BEGIN CERTIFICATE block")
	}
	return certs, err
}

// hashNamed returns zero for an algorithm that is unknown or too weak.
func hashNamed(name string) crypto.Hash {
	switch name {
	case "sha256":
		return crypto.SHA256
	case "sha384":
		return crypto.SHA384
	case "sha512":
		return crypto.SHA512
	}
	return 0
}

// hashFor returns the hash that Sigstore and OMS pair with a key.
func hashFor(key crypto.PublicKey) crypto.Hash {
	switch k := key.(type) {
	case ed25519.PublicKey:
		return crypto.SHA512
	case *ecdsa.PublicKey:
		switch k.Params().BitSize {
		case 384:
			return crypto.SHA384
		case 521:
			return crypto.SHA512
		}
	}
	return crypto.SHA256
}

func sum(h crypto.Hash, data []byte) []byte {
	w := h.New()
	w.Write(data)
	return w.Sum(nil)
}

// digestAll reads r once and returns its hex digest by each algorithm.
func digestAll(r io.Reader, algorithms []string) (map[string]string, error) {
	hashes := make([]hash.Hash, len(algorithms))
	writers := make([]io.Writer, len(algorithms))
	for i, name := range algorithms {
		hashes[i] = hashNamed(name).New()
		writers[i] = hashes[i]
	}
	if _, err := io.Copy(io.MultiWriter(writers...), r); err != nil {
		return nil, err
	}
	digests := make(map[string]string, len(algorithms))
	for i, name := range algorithms {
		digests[name] = hex.EncodeToString(hashes[i].Sum(nil))
	}
	return digests, nil
}

func verifyDigest(key crypto.PublicKey, h crypto.Hash, digest, sig []byte) bool {
	switch k := key.(type) {
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(k, digest, sig)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(k, h, digest, sig) == nil || rsa.VerifyPSS(k, h, digest, sig, nil) == nil
	case ed25519.PublicKey:
		return ed25519.VerifyWithOptions(k, digest, sig, &ed25519.Options{Hash: h}) == nil
	}
	return false
}

func verifyBytes(key crypto.PublicKey, message, sig []byte) bool {
	if k, ok := key.(ed25519.PublicKey); ok && ed25519.Verify(k, message, sig) {
		return true
	}
	h := hashFor(key)
	// Older cosign releases use SHA-256 with every curve.
	return verifyDigest(key, h, sum(h, message), sig) ||
		h != crypto.SHA256 && verifyDigest(key, crypto.SHA256, sum(crypto.SHA256, message), sig)
}

// KeyPEM returns the public key in a file as one PEM block, with nothing around it.
func KeyPEM(data []byte) ([]byte, error) {
	key, err := parsePublicKey(data)
	return key.pem(), err
}

// RootsPEM returns the certificates in a PEM file, and nothing else that it holds.
func RootsPEM(data []byte) (out []byte, err error) {
	certs, err := parseCertificates(data)
	for _, cert := range certs {
		out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return out, err
}
