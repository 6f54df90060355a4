base: dde
