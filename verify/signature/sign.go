package signature

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

// A Key is a private key, with its certificate chain if it has one.
type Key struct {
	signer crypto.Signer
	public publicKey
	chain  []*x509.Certificate
}

var errKeyType = errors.New("only an ECDSA or RSA key can sign; make one: extlock sign --new-key FILE")

// LoadKey reads the key that "cosign generate-key-pair" writes, or an ECDSA or
// RSA key in PKCS #8, SEC 1, PKCS #1 or OpenSSH form. password is called only
// for an encrypted key. Certificates in the same text are its chain, leaf first.
func LoadKey(pem []byte, password func() ([]byte, error)) (*Key, error) {
	blocks := pemBlocks(pem)
	private, err := privateKeyIn(blocks, password)
	if err != nil {
		return nil, err
	}
	k := new(Key)
	switch private := private.(type) {
	case *ecdsa.PrivateKey:
		k.signer = private
	case *rsa.PrivateKey:
		k.signer = private
	default:
		return nil, errKeyType
	}
	if k.public, err = newPublicKey(k.signer.Public()); err != nil {
		return nil, err
	}
	if k.chain, err = certificatesIn(blocks); err != nil {
		return nil, err
	}
	if len(k.chain) > 0 && !bytes.Equal(k.chain[0].RawSubjectPublicKeyInfo, k.public.der) {
		return nil, fmt.Errorf("the first certificate, %q, is not for this key", k.chain[0].Subject)
	}
	return k, nil
}

func privateKeyIn(blocks []*pem.Block, password func() ([]byte, error)) (any, error) {
	at := slices.IndexFunc(blocks, func(b *pem.Block) bool { return strings.HasSuffix(b.Type, "PRIVATE KEY") })
	if at < 0 && len(blocks) > 0 {
		return nil, fmt.Errorf("holds a PEM %s, not a private key", blocks[0].Type)
	}
	if at < 0 {
		return nil, errors.New("not a PEM private key: it has no BEGIN block")
	}
	switch block := blocks[at]; {
	case block.Headers["DEK-Info"] != "" || block.Type == "ENCRYPTED PRIVATE KEY":
		return nil,
			errors.New("the key is encrypted by OpenSSL: decrypt it with \"openssl pkey\", then protect it with \"cosign import-key-pair\"")
	case block.Type == "PRIVATE KEY":
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case block.Type == "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "OPENSSH PRIVATE KEY":
		return sshPrivateKey(block, password)
	case block.Type != "ENCRYPTED SIGSTORE PRIVATE KEY" && block.Type != "ENCRYPTED COSIGN PRIVATE KEY":
		return nil, fmt.Errorf("a PEM %s is not supported: use a cosign, OpenSSH or PKCS #8 key", block.Type)
	case password == nil:
		return nil, errors.New("the key is encrypted, and no password was given")
	}
	secret, err := password()
	if err != nil {
		return nil, err
	}
	der, err := encrypted.Decrypt(blocks[at].Bytes, secret)
	if err != nil {
		return nil, fmt.Errorf("wrong password, or a damaged key: %w", err)
	}
	return x509.ParsePKCS8PrivateKey(der)
}

// ID returns the name of the public key, as [KeyID] does.
func (k *Key) ID() string { return k.public.id() }

// PublicKey returns the public key in PEM.
func (k *Key) PublicKey() []byte { return k.public.pem() }

// SignFile returns a detached Sigstore bundle for the bytes of r. It names the
// key, not its chain, and is entered in no log.
func (k *Key) SignFile(r io.Reader) ([]byte, error) {
	const h = crypto.SHA256 // what "cosign verify-blob --key" expects of every curve
	w := h.New()
	if _, err := io.Copy(w, r); err != nil {
		return nil, err
	}
	digest := w.Sum(nil)
	sig, err := k.signer.Sign(rand.Reader, digest, h)
	if err != nil {
		return nil, err
	}
	return marshal(messageBundle(keyMaterial(k.public.cosignHint()), h, digest, sig))
}

// SignTree returns the content of the [OMSFile] for a skill: in certificate mode
// if the key has a chain, and otherwise in key mode.
func (k *Key) SignTree(name string, files fs.FS) ([]byte, error) {
	if _, ok := k.public.key.(*ecdsa.PublicKey); !ok {
		return nil, errors.New("a skill must be signed with an ECDSA key; make one: extlock sign --new-key FILE")
	}
	m, err := listFiles(files)
	if err != nil {
		return nil, err
	}
	digest, err := m.rootDigest()
	if err != nil {
		return nil, err
	}
	predicate, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(statement{
		statementV1, []namedDigests{{name, map[string]string{"sha256": digest}}}, omsPredicate, predicate,
	})
	if err != nil {
		return nil, err
	}
	h := hashFor(k.public.key)
	sig, err := k.signer.Sign(rand.Reader, sum(h, envelopeBytes(payload)), h)
	if err != nil {
		return nil, err
	}
	material := keyMaterial(k.public.omsHint())
	if len(k.chain) > 0 {
		material = chainMaterial(k.chain)
	}
	return marshal(envelopeBundle(material, payload, sig))
}

func listFiles(files fs.FS) (*manifest, error) {
	m := new(manifest)
	m.Serialization.Method, m.Serialization.HashType = "files", "sha256"
	m.Serialization.IgnorePaths = append(alwaysIgnored(), OMSFile)
	ignored := m.ignorer()
	err := walkFiles(files, func(name string, mode fs.FileMode) error {
		switch {
		case ignored(name):
			return nil
		case !mode.IsRegular():
			return fmt.Errorf("%s is a link or a special file, and only regular files can be signed", name)
		case !utf8.ValidString(name):
			return fmt.Errorf("the name %q is not UTF-8, so it cannot be signed", name)
		}
		digest, _, err := hashFile(files, name)
		m.Resources = append(m.Resources, resource{name, "sha256", digest})
		return err
	})
	if err == nil && len(m.Resources) == 0 {
		err = errors.New("there are no files to sign")
	}
	slices.SortFunc(m.Resources, func(a, b resource) int { return cmp.Compare(a.Name, b.Name) })
	return m, err
}

func keyMaterial(hint string) *protobundle.VerificationMaterial {
	return &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{
		PublicKey: &protocommon.PublicKeyIdentifier{Hint: hint},
	}}
}

func chainMaterial(certs []*x509.Certificate) *protobundle.VerificationMaterial {
	chain := new(protocommon.X509CertificateChain)
	for _, cert := range certs {
		chain.Certificates = append(chain.Certificates, &protocommon.X509Certificate{RawBytes: cert.Raw})
	}
	return &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_X509CertificateChain{X509CertificateChain: chain}}
}

func messageBundle(material *protobundle.VerificationMaterial, h crypto.Hash, digest, sig []byte) *protobundle.Bundle {
	algorithm := protocommon.HashAlgorithm(protocommon.HashAlgorithm_value[fmt.Sprintf("SHA2_%d", 8*h.Size())])
	return &protobundle.Bundle{MediaType: bundleV03, VerificationMaterial: material, Content: &protobundle.Bundle_MessageSignature{
		MessageSignature: &protocommon.MessageSignature{
			MessageDigest: &protocommon.HashOutput{Algorithm: algorithm, Digest: digest}, Signature: sig,
		},
	}}
}

// marshal writes a bundle on one line. protojson varies its spacing on purpose.
func marshal(b *protobundle.Bundle) ([]byte, error) {
	data, err := protojson.Marshal(b)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = json.Compact(&out, data)
	return append(out.Bytes(), '\n'), err
}
