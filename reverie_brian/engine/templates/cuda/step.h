        if (n_transfers && phase == 0) _wait();
        {% for pieces in turns %}
        {% for piece in pieces %}
        if (step % {{ blocks[piece.block].period }} == 0) _block{{ piece.block }}::{{ piece.function }}(arguments + {{ blocks[piece.block].offset }}, step);
        {% endfor %}
        _wait();
        {% endfor %}
