package signature_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/extlock/extlock/verify/signature"
)

func ExampleCheckFile() {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	key, _ := signature.LoadKey(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil)
	bundle, _ := key.SignFile(strings.NewReader("a release"))

	trust := signature.Trust{Keys: [][]byte{key.PublicKey()}}
	fmt.Println(signature.CheckFile(trust, bundle, strings.NewReader("a release")).Status)
	fmt.Println(signature.CheckFile(trust, bundle, strings.NewReader("another")).Status)
	// Output:
	// verified
	// invalid
}
