package scaffold

import "github.com/tranquil/tranquil/internal/author/schemas"

// forEditors adds the JSON Schemas to a new app, and points each YAML file at its own.
func forEditors(files []File) []File {
	for i := range files {
		files[i].Content = schemas.Modeline(files[i].Path) + files[i].Content
	}
	for _, kind := range schemas.Kinds {
		files = append(files, File{Path: kind.Path(), Content: schemas.Text(kind.Schema())})
	}
	return files
}
