package registry_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/extlock/extlock/registry"
)

func Example() {
	project, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	_ = os.CopyFS(project, fstest.MapFS{"vendor/notes/SKILL.md": {Data: []byte("Take notes.\n")}})

	client := registry.New(registry.Options{Dir: project})
	ref, _ := registry.Parse("./vendor")
	artifact, err := client.Resolve(context.Background(), ref)
	if err != nil {
		log.Fatal(err)
	}
	_, pin, err := artifact.Bundle("notes")
	fmt.Println(pin.Type, pin.Source, pin.Path, err)

	client.Close()
	os.RemoveAll(project)
	// Output: local ./vendor notes <nil>
}
