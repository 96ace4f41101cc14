package signature

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
)

// NewKey makes an ECDSA P-256 key, and returns it with the content of its file.
// With a password, that is the encrypted file that cosign writes. Without one, it is plain PKCS #8.
func NewKey(password []byte) (key *Key, file []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	key = &Key{signer: private}
	if key.public, err = newPublicKey(private.Public()); err != nil {
		return nil, nil, err
	}
	block := &pem.Block{Type: "PRIVATE KEY"}
	if block.Bytes, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	if len(password) > 0 {
		block.Type = "ENCRYPTED SIGSTORE PRIVATE KEY"
		if block.Bytes, err = encrypted.Encrypt(block.Bytes, password); err != nil {
			return nil, nil, err
		}
	}
	return key, pem.EncodeToMemory(block), nil
}
