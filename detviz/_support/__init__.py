"""What any program needs: files, threads, interrupts, plain text and checked columns."""
