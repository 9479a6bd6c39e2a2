use super::*;

const SIZE: (usize, usize) = (80, 24);

/// One on the left, and two above three on the right.
fn three() -> Layout<u8> {
    let mut layout = Layout::of(1);
    assert!(layout.split(Axis::SideBySide, 2, SIZE) && layout.split(Axis::Stacked, 3, SIZE));
    layout
}

fn cells(layout: &Layout<u8>, size: (usize, usize)) -> Vec<(u8, Range<usize>, Range<usize>)> {
    layout.visible(size).into_iter().map(|it| (it.window, it.cols, it.rows)).collect()
}

#[test]
fn regions_leave_room_for_borders_and_captions() {
    assert_eq!(cells(&three(), SIZE), [(1, 0..40, 0..23), (2, 41..80, 0..11), (3, 41..80, 12..23)]);
}

#[test]
fn a_small_terminal_or_a_zoom_shows_the_focus_alone() {
    let mut layout = three();
    assert_eq!(cells(&layout, (10, 24)), [(3, 0..10, 0..24)]);
    assert_eq!(cells(&layout, (11, 4)).len(), 3);
    layout.zoomed = true;
    assert_eq!(cells(&layout, SIZE), [(3, 0..80, 0..24)]);
}

#[test]
fn it_splits_for_as_long_as_there_is_room() {
    let mut layout = Layout::of(0);
    let splits = (1..).take_while(|&window| layout.split(Axis::SideBySide, window, SIZE)).count();
    assert_eq!((splits, layout.focus), (12, 12));
}

#[test]
fn neighbours_are_found_and_borders_move_by_cells() {
    use Direction::*;
    let mut layout = three();
    let around = [Left, Up, Right, Down].map(|way| layout.neighbour(way, SIZE));
    assert_eq!(around, [Some(1), Some(2), None, None]);
    assert!(layout.resize(Left, 7, SIZE) && layout.resize(Down, 100, SIZE));
    assert_eq!(cells(&layout, SIZE), [(1, 0..33, 0..23), (2, 34..80, 0..21), (3, 34..80, 22..23)]);
    layout.show(1);
    assert_eq!(layout.neighbour(Right, SIZE), Some(2));
    assert!(!layout.resize(Up, 1, SIZE));
}

#[test]
fn a_region_goes_back_through_the_windows_that_it_has_shown() {
    let mut layout = three();
    for window in [4, 5, 6] {
        layout.show(window);
    }
    assert!(layout.give_up(6, |window| window != 5));
    assert_eq!((layout.windows(), layout.focus), (vec![1, 2, 4], 4));
    assert!(!layout.give_up(4, |window| window != 3));
    assert_eq!((layout.windows(), layout.focus), (vec![1, 2], 2));
}

#[test]
fn whatever_is_done_the_regions_tile_the_terminal() {
    let mut seed = 1_u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % bound
    };
    let mut layout = Layout::of(0);
    for step in 1..3000 {
        let (cols, rows) = (2 + below(100), 1 + below(40));
        let way = [Direction::Left, Direction::Right, Direction::Up, Direction::Down][below(4)];
        let windows = layout.windows();
        match below(5) {
            0 | 1 => _ = layout.split(way.axis(), step, (cols, rows)),
            2 => _ = layout.resize(way, below(30), (cols, rows)),
            3 => layout.close(windows[below(windows.len())]),
            _ => layout.show(windows[below(windows.len())]),
        }
        let regions = layout.visible((cols, rows));
        assert!(regions.iter().any(|region| region.window == layout.focus));
        if regions.len() > 1 {
            let mut covered = vec![0; cols * rows];
            for region in &regions {
                assert!(region.cols.len() >= LEAST_COLS && !region.rows.is_empty());
                for row in region.rows.start..=region.rows.end {
                    for col in region.cols.start.saturating_sub(1)..region.cols.end {
                        covered[row * cols + col] += 1;
                    }
                }
            }
            assert!(covered.iter().all(|&times| times == 1), "{layout:?} at {cols}x{rows}");
        }
    }
}
